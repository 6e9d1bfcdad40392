/* Finds a program as execvp would, but before anything is started, and from another directory. */
#include "launcher/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* 0 if `path` is of that type and may be run or entered, else an errno. */
static int check(const char *directory, const char *path, mode_t type)
{
    char *full = os_path_join(directory ? directory : "", path);
    struct stat file;
    int error = 0;
    if (stat(full, &file) != 0 || ((file.st_mode & S_IFMT) == type && access(full, X_OK) != 0))
        error = errno;
    else if ((file.st_mode & S_IFMT) != type)
        error = type == S_IFDIR ? ENOTDIR : S_ISDIR(file.st_mode) ? EISDIR : EACCES;
    free(full);
    return error;
}

static char *search(const char *name, const char *path, const char *directory, int *error)
{
    *error = ENOENT;
    for (const char *entry = path;; entry++) {
        int length = (int)strcspn(entry, ":");
        char *candidate = xasprintf("%.*s/%s", length ? length : 1, length ? entry : ".", name);
        int result = check(directory, candidate, S_IFREG);
        if (result == 0)
            return candidate;
        /* A directory on PATH that we may not enter says nothing about the program. */
        if (result == EACCES && access(candidate, F_OK) == 0)
            *error = EACCES;
        free(candidate);
        entry += length;
        if (*entry == '\0')
            return NULL;
    }
}

char *program_find(const char *name, const char *path, const char *directory,
                   struct start_error *why)
{
    int error = directory ? check(NULL, directory, S_IFDIR) : 0;
    if (error) {
        why->fault = START_FAILED;
        error_set(&why->error, "unable to change wdir to %s: %s; create it there, or use -wdir",
                  directory, strerror(error));
        return NULL;
    }
    path = path ? path : getenv("PATH");
    char *found = NULL;
    if (!strchr(name, '/'))
        found = search(name, path ? path : "/usr/local/bin:/usr/bin:/bin", directory, &error);
    else if ((error = check(directory, name, S_IFREG)) == 0)
        found = xstrdup(name);
    if (found)
        return found;

    bool missing = error == ENOENT || error == ENOTDIR;
    const char *remedy = !missing            ? "name a file that you may execute"
                         : strchr(name, '/') ? "check the path"
                         : check(directory, name, S_IFREG) == 0
                             ? "the current directory is not searched: put ./ before the name"
                             : "check PATH, or give the program's path";
    why->fault = missing ? START_NOT_FOUND : START_NOT_EXECUTABLE;
    error_set(&why->error, "execvp error on file %s (%s); %s", name, strerror(error), remedy);
    return NULL;
}
