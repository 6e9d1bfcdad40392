/* Finds a program as cmd would: in the working directory, then along PATH, adding the usual
 * endings. CreateProcess's own search would use our directories and our PATH, not the rank's. */
#include "launcher/process.h"
#include "lib/windows/win32.h"

#include <stdlib.h>
#include <string.h>

enum file_kind { FILE_MISSING, FILE_FOLDER, FILE_PLAIN };

static enum file_kind kind_of(const char *path)
{
    wchar_t *wide = utf16_from(path);
    DWORD attributes = GetFileAttributesW(wide);
    free(wide);
    if (attributes == INVALID_FILE_ATTRIBUTES)
        return FILE_MISSING;
    return attributes & FILE_ATTRIBUTE_DIRECTORY ? FILE_FOLDER : FILE_PLAIN;
}

static bool has_folder(const char *name)
{
    return strpbrk(name, "\\/:") != NULL;
}

static char *find_in(const char *folder, const char *name)
{
    /* A bare name comes last, and only for a path: beside `x.cmd` there is often a shell's `x`. */
    static const char *const endings[] = {".com", ".exe", ".bat", ".cmd", ""};
    const char *dot = strrchr(name, '.');
    char *stem = os_path_join(folder, name), *found = NULL;
    if (dot && !has_folder(dot) && kind_of(stem) == FILE_PLAIN)
        found = full_path(stem);
    for (size_t i = 0; !found && i < COUNT_OF(endings) - !has_folder(name); i++) {
        char *candidate = xasprintf("%s%s", stem, endings[i]);
        if (kind_of(candidate) == FILE_PLAIN)
            found = full_path(candidate);
        free(candidate);
    }
    free(stem);
    return found;
}

/* An entry may be in quotes, to hold a semicolon. */
static char *next_folder(const char **path)
{
    struct buf folder = {0};
    bool quoted = false;
    for (; **path && (quoted || **path != ';'); ++*path)
        if (**path == '"')
            quoted = !quoted;
        else
            buf_add(&folder, *path, 1);
    *path += **path == ';';
    return buf_release(&folder);
}

static char *find_along(const char *path, const char *directory, const char *name)
{
    char *found = NULL;
    while (!found && path && *path) {
        char *entry = next_folder(&path), *folder = os_path_join(directory, entry);
        found = find_in(folder, name);
        free(folder);
        free(entry);
    }
    return found;
}

char *program_find(const char *name, const char *path, const char *directory,
                   struct start_error *why)
{
    if (directory && kind_of(directory) != FILE_FOLDER) {
        why->fault = START_FAILED;
        error_set(&why->error,
                  "unable to change wdir to %s: no such folder; create it there, or use -wdir",
                  directory);
        return NULL;
    }
    if (!directory)
        directory = ".";
    char *found = *name ? find_in(directory, name) : NULL;
    if (!found && *name && !has_folder(name))
        found = find_along(path ? path : os_getenv("PATH"), directory, name);
    if (found)
        return found;
    why->fault = START_NOT_FOUND;
    error_set(&why->error, "cannot find %s%s", name,
              has_folder(name) ? "; check the path"
                               : " in the working directory or on PATH; give the program's path");
    return NULL;
}
