/* Reads and writes that wait, on handles that someone else opened: files, consoles, and pipes that
 * may or may not be overlapped. They are for threads of their own, never for a loop. */
#pragma once

#include "lib/windows/win32.h"

/* Returns 0 at the end, which an error is too. A console's text comes as UTF-8. */
size_t blocking_read(HANDLE handle, void *bytes, size_t size);
/* Writes all, or leaves GetLastError(). A console shows UTF-8 as such, whatever its code page. */
bool blocking_write(HANDLE handle, const void *bytes, size_t length);

bool handle_is_console(HANDLE handle);
