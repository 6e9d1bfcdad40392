/* Windows' part of keyfile.h. A file in the profile directory inherits its privacy. */
#include "ui/requests/keyfile.h"

#include "lib/os.h"

#include <errno.h>
#include <string.h>

const char home_variable[] = "USERPROFILE";

FILE *private_file_create(const char *path)
{
    FILE *old = os_fopen(path, "rb"); /* msvcrt has no mode "x" */
    if (!old)
        return errno == ENOENT ? os_fopen(path, "wb") : NULL;
    fclose(old);
    errno = EEXIST;
    return NULL;
}

FILE *private_file_open(const char *path, struct error *error)
{
    FILE *file = os_fopen(path, "rb");
    if (!file)
        error_set(error, "%s", strerror(errno));
    return file;
}
