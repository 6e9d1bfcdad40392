/* A Windows program gets one line, and splits it itself. These build the line that splits into the
 * arguments that we were given. Plain functions, which build on every system. */
#pragma once

#include "lib/error.h"

/* In UTF-16 units, without the NUL. Both are Windows' own. */
enum { COMMAND_LINE_MAX = 32766, BATCH_LINE_MAX = 8191 };

/* For the rules of Microsoft's C runtime, which nearly every program follows. */
char *command_line_for_program(char *const *argv, struct error *error);

bool is_batch_file(const char *path);
/* For cmd.exe to run `script` with argv[1] on. No quoting is safe from the way that scripts use
 * their arguments, so those with cmd's own characters in them are refused. */
char *command_line_for_batch(const char *script, char *const *argv, struct error *error);
