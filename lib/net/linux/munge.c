/* MUNGE, loaded when a TCP link first asks for it. The soname fixes its three calls, so
 * they are declared here, and every build can use MUNGE where a node has it. */
#include "lib/net/system.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct {
    int (*encode)(char **credential, void *context, const void *payload, int length);
    int (*decode)(const char *credential, void *context, void **payload, int *length, uid_t *user,
                  gid_t *group);
    const char *(*describe)(int failure);
} munge;

static void load(void)
{
    void *library = dlopen("libmunge.so.2", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return;
    munge.encode = dlsym(library, "munge_encode");
    munge.decode = dlsym(library, "munge_decode");
    munge.describe = dlsym(library, "munge_strerror");
}

static bool is_installed(struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return (munge.encode && munge.decode && munge.describe) ||
           fail(error, "libmunge.so.2 is not installed");
}

char *munge_vouch(const char *text, struct error *error)
{
    if (!is_installed(error))
        return NULL;
    char *credential = NULL;
    int failure = munge.encode(&credential, NULL, text, (int)strlen(text));
    if (failure)
        error_set(error, "%s; is munged running?", munge.describe(failure));
    return failure ? NULL : credential;
}

enum munge_verdict munge_verify(const char *credential, const char *text, struct error *error)
{
    if (!is_installed(error))
        return MUNGE_NO_PROOF;
    void *payload = NULL;
    int length = 0;
    uid_t user = 0;
    gid_t group = 0;
    int failure = munge.decode(credential, NULL, &payload, &length, &user, &group);
    bool matches = !failure && (size_t)length == strlen(text) && !memcmp(payload, text, length);
    free(payload);
    if (matches)
        return user == geteuid() ? MUNGE_SAME_USER : MUNGE_OTHER_USER;
    error_set(error, "%s", failure ? munge.describe(failure) : "it was made for something else");
    return MUNGE_NO_PROOF;
}
