#include "lib/windows/user.h"

union token_user {
    TOKEN_USER token;
    char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
};

static PSID user_of_token(HANDLE token, union token_user *user)
{
    DWORD size;
    return GetTokenInformation(token, TokenUser, user, sizeof *user, &size) ? user->token.User.Sid
                                                                            : NULL;
}

static PSID user_of_process(HANDLE process, union token_user *user)
{
    HANDLE token;
    if (!OpenProcessToken(process, TOKEN_QUERY, &token))
        return NULL;
    PSID sid = user_of_token(token, user);
    handle_close(token);
    return sid;
}

static bool is_us(PSID sid)
{
    union token_user user;
    PSID ours = user_of_process(GetCurrentProcess(), &user);
    return sid && ours && EqualSid(sid, ours);
}

bool token_is_ours(HANDLE token)
{
    union token_user user;
    return is_us(user_of_token(token, &user));
}

bool process_is_ours(DWORD pid)
{
    union token_user user;
    HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid);
    bool ours = process && is_us(user_of_process(process, &user));
    handle_close(process);
    return ours;
}

SECURITY_ATTRIBUTES *user_only(struct error *error)
{
    static SECURITY_ATTRIBUTES attributes = {.nLength = sizeof attributes};
    static SECURITY_DESCRIPTOR descriptor;
    static DWORD
        list[(sizeof(ACL) + sizeof(ACCESS_ALLOWED_ACE) + SECURITY_MAX_SID_SIZE) / sizeof(DWORD)];
    if (attributes.lpSecurityDescriptor)
        return &attributes;

    union token_user user;
    PSID sid = user_of_process(GetCurrentProcess(), &user);
    if (!sid || !InitializeAcl((ACL *)list, sizeof list, ACL_REVISION) ||
        !AddAccessAllowedAce((ACL *)list, ACL_REVISION, GENERIC_ALL, sid) ||
        !InitializeSecurityDescriptor(&descriptor, SECURITY_DESCRIPTOR_REVISION) ||
        !SetSecurityDescriptorDacl(&descriptor, TRUE, (ACL *)list, FALSE)) {
        error_set_win32(error, "cannot make an access list for this user");
        return NULL;
    }
    attributes.lpSecurityDescriptor = &descriptor;
    return &attributes;
}
