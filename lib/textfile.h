/* Text files as people save them: with a byte order mark, CRLF, UTF-16, or no last newline. */
#pragma once

#include "lib/buf.h"
#include "lib/error.h"

enum { TEXTFILE_MAX_BYTES = 128 << 20 }; /* a line for each of four million slots */

/* The file as UTF-8 with no mark and no NUL, its lines ending in "\n"; the caller frees it. `what`
 * is for errors: "cannot read host file 'x': ...". On failure errno is ENOENT if there is no such
 * file. Pipes work. */
char *textfile_read(const char *path, const char *what, struct error *error);
/* The same conversion, of bytes in memory. */
char *textfile_decode(const void *bytes, size_t length, struct error *error);

/* struct lines lines = {.rest = text};
 * for (char *line; (line = lines_next(&lines));) ...
 * lines_free(&lines); */
struct lines {
    const char *rest;
    unsigned number; /* of the last line returned, from 1 */
    struct buf line;
};

/* A copy of the next line without its ending, which the caller may write to; NULL at the end. */
char *lines_next(struct lines *lines);
/* Puts "FILE:LINE: " before the error. */
void lines_blame(const struct lines *lines, const char *file_name, struct error *error);
void lines_free(struct lines *lines);
