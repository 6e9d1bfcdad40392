/* Removes what a killed job left in the directories that every user shares. Others can make names
 * there, so this follows no link and touches nothing that is not ours. */
#include "launcher/guardian.h"

#include "lib/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_DEPTH = 32 }; /* Open MPI's directories nest five deep */

/* Takes over the descriptor. What cannot be removed is left: the job is over, with nobody to tell.
 */
static void remove_entries(int directory, const char *prefix, int depth)
{
    DIR *listing = directory < 0 ? NULL : fdopendir(directory);
    if (!listing) {
        if (directory >= 0)
            close(directory);
        return;
    }
    for (struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;
        struct stat file;
        if (!skip_prefix(name, prefix) || strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
            fstatat(directory, name, &file, AT_SYMLINK_NOFOLLOW) != 0 || file.st_uid != geteuid())
            continue;
        if (S_ISDIR(file.st_mode) && depth < MAX_DEPTH)
            remove_entries(openat(directory, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
                           "", depth + 1);
        (void)unlinkat(directory, name, S_ISDIR(file.st_mode) ? AT_REMOVEDIR : 0);
    }
    closedir(listing);
}

void litter_remove(const char *prefix)
{
    const char *places[] = {"/dev/shm", "/tmp", getenv("TMPDIR")};
    for (size_t i = 0; *prefix && i < COUNT_OF(places); i++)
        if (places[i])
            remove_entries(open(places[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC), prefix, 0);
}
