/* The one call of CreateProcess. The child is created inside its jobs, so there is no moment at
 * which our death would leave it behind. */
#pragma once

#include "launcher/process.h"
#include "lib/windows/win32.h"

enum { SPAWN_STDIN, SPAWN_STDOUT, SPAWN_STDERR, SPAWN_LINK, SPAWN_HANDLES };

struct spawn {
    const struct process_spec *spec; /* all but its streams and its callback */
    /* All that the child inherits. They must be distinct, and stay the caller's to close. For a
     * standard handle, NULL is the null device. */
    HANDLE handles[SPAWN_HANDLES];
    HANDLE outer_job, inner_job; /* the inner may be NULL */
};

/* The child leads a process group, and so ignores Ctrl-C. It stays suspended if the spec says so.
 */
bool spawn_process(const struct spawn *spawn, PROCESS_INFORMATION *child, struct start_error *why);
