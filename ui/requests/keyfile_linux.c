/* Linux's part of keyfile.h. */
#include "ui/requests/keyfile.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char home_variable[] = "HOME";

static FILE *open_file(const char *path, int flags, const char *mode)
{
    int fd = open(path, flags | O_CLOEXEC | O_NONBLOCK, S_IRUSR | S_IWUSR);
    FILE *file = fd < 0 ? NULL : fdopen(fd, mode);
    if (fd >= 0 && !file)
        close(fd);
    return file;
}

FILE *private_file_create(const char *path)
{
    return open_file(path, O_WRONLY | O_CREAT | O_EXCL, "w");
}

FILE *private_file_open(const char *path, struct error *error)
{
    FILE *file = open_file(path, O_RDONLY, "r");
    struct stat status;
    if (!file || fstat(fileno(file), &status) != 0)
        error_set(error, "%s", strerror(errno));
    else if (!S_ISREG(status.st_mode) || status.st_uid != geteuid())
        error_set(error, "it is not a plain file of yours");
    else if (status.st_mode & (S_IRWXG | S_IRWXO))
        error_set(error, "other users have access to it, so it needs chmod 600");
    else
        return file;
    if (file)
        fclose(file);
    return NULL;
}
