/* The user's key, by which a name server and its clients know each other. It lies in the home
 * directory, where nobody else can read it. These calls may block. */
#pragma once

#include "lib/net/secret.h"

#define KEY_FILE_NAME ".iolaus-nameserver.key"

bool keyfile_read(struct key *key, struct error *error);
bool keyfile_ensure(struct key *key, struct error *error); /* makes one if there is none */

/* The system's part. */

extern const char home_variable[];
/* Sets errno, to EEXIST if the file is there already. */
FILE *private_file_create(const char *path);
FILE *private_file_open(const char *path,
                        struct error *error); /* refuses one that others can use */
