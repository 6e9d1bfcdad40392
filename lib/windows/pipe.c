#include "lib/windows/pipe.h"

#include "lib/os.h"
#include "lib/windows/user.h"

#include <inttypes.h>
#include <stdlib.h>

enum { PIPE_CAPACITY = 64 << 10 }; /* as on Linux; memory is taken only as it fills */

/* Runtimes ask a standard handle for its attributes, or set them, whichever way it leads. */
static const struct {
    DWORD near_mode, far_access, far_flags;
} uses[] = {
    [PIPE_TO_CHILD] = {PIPE_ACCESS_OUTBOUND, GENERIC_READ | FILE_WRITE_ATTRIBUTES, 0},
    [PIPE_FROM_CHILD] = {PIPE_ACCESS_INBOUND, GENERIC_WRITE | FILE_READ_ATTRIBUTES, 0},
    [PIPE_LINK] = {PIPE_ACCESS_DUPLEX, GENERIC_READ | GENERIC_WRITE, FILE_FLAG_OVERLAPPED},
};

HANDLE pipe_serve(const wchar_t *name, DWORD open_mode, DWORD instances, struct error *error)
{
    SECURITY_ATTRIBUTES *security = user_only(error);
    if (!security)
        return NULL;
    HANDLE pipe = CreateNamedPipeW(name, open_mode | FILE_FLAG_OVERLAPPED,
                                   PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS, instances,
                                   PIPE_CAPACITY, PIPE_CAPACITY, 0, security);
    if (handle_is_valid(pipe))
        return pipe;
    error_set_win32(error, "cannot create a pipe");
    return NULL;
}

bool pipe_open(enum pipe_use use, HANDLE *near_end, HANDLE *far_end, struct error *error)
{
    uint64_t random[2];
    if (!os_random(random, sizeof random, error))
        return false;
    char *text = xasprintf("\\\\.\\pipe\\iolaus.%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    wchar_t *name = utf16_from(text);
    free(text);

    /* With one instance, our opening the far end proves that nobody else has. */
    HANDLE server = pipe_serve(name, uses[use].near_mode | FILE_FLAG_FIRST_PIPE_INSTANCE, 1, error);
    HANDLE client = server ? CreateFileW(name, uses[use].far_access, 0, NULL, OPEN_EXISTING,
                                         uses[use].far_flags, NULL)
                           : NULL;
    if (server && !handle_is_valid(client)) {
        error_set_win32(error, "cannot open a pipe");
        CloseHandle(server);
    }
    free(name);
    if (!handle_is_valid(client))
        return false;
    *near_end = server;
    *far_end = client;
    return true;
}

void pipe_cancel(HANDLE pipe, OVERLAPPED *request)
{
    CancelIoEx(pipe, request);
    /* A waiter takes the request's event, so GetOverlappedResult could wait for ever. */
    while (!HasOverlappedIoCompleted(request))
        Sleep(0);
}
