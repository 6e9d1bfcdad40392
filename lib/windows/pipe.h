/* Pipes that a loop can use. Anonymous ones cannot be overlapped, so these have names. */
#pragma once

#include "lib/windows/win32.h"

enum pipe_use {
    PIPE_TO_CHILD,   /* the far end blocks, as programs expect of their standard handles */
    PIPE_FROM_CHILD, /* likewise */
    PIPE_LINK,       /* both ways, and both ends are overlapped */
};

/* `near_end` suits stream_new. Neither end is inheritable. */
bool pipe_open(enum pipe_use use, HANDLE *near_end, HANDLE *far_end, struct error *error);

/* An overlapped server end that only our user, on this machine, can reach; or NULL. */
HANDLE pipe_serve(const wchar_t *name, DWORD open_mode, DWORD instances, struct error *error);

/* Returns once the kernel has let go of a pending request, which for a pipe is at once. */
void pipe_cancel(HANDLE pipe, OVERLAPPED *request);
