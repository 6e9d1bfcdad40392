#include "ui/requests/keyfile.h"

#include "lib/os.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static char *keyfile_path(struct error *error)
{
    const char *home = os_getenv(home_variable);
    if (home && *home)
        return os_path_join(home, KEY_FILE_NAME);
    error_set(error, "cannot find %s, as %s is not set", KEY_FILE_NAME, home_variable);
    return NULL;
}

static bool read_key(const char *path, struct key *key, struct error *error)
{
    FILE *file = private_file_open(path, error);
    if (!file)
        return fail(error, "cannot use the key file '%s': %s", path, error->text);
    char text[KEY_DIGITS + sizeof "\r\n"];
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    text[strcspn(text, "\r\n")] = '\0';
    return key_parse(text, key) ||
           fail(error, "'%s' holds no key; remove it, and start the name server again", path);
}

static bool create_key(const char *path, struct error *error)
{
    FILE *file = private_file_create(path);
    if (!file)
        return errno == EEXIST || fail(error, "cannot create '%s': %s", path, strerror(errno));
    struct key key = key_random();
    bool written = fprintf(file, "%s\n", key_format(&key).text) > 0;
    if (fclose(file) == 0 && written)
        return true;
    error_set(error, "cannot write '%s': %s", path, strerror(errno));
    remove(path);
    return false;
}

bool keyfile_read(struct key *key, struct error *error)
{
    char *path = keyfile_path(error);
    bool ok = path && read_key(path, key, error);
    free(path);
    return ok;
}

bool keyfile_ensure(struct key *key, struct error *error)
{
    char *path = keyfile_path(error);
    bool ok = path && create_key(path, error) && read_key(path, key, error);
    free(path);
    return ok;
}
