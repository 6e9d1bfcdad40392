#include "lib/windows/blocking.h"

#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_TRANSFER = 1 << 20,
    CONSOLE_UNITS = 4096, /* at a time: older consoles refuse more than a 64 kB heap holds */
    UTF8_PER_UNIT = 3,
    CTRL_Z = 0x1A,
};

bool handle_is_console(HANDLE handle)
{
    DWORD mode;
    return GetFileType(handle) == FILE_TYPE_CHAR && GetConsoleMode(handle, &mode);
}

/* An OVERLAPPED suits either kind of pipe, but would move a file's position. */
static bool transfer(HANDLE handle, bool writing, void *bytes, size_t size, DWORD *count)
{
    OVERLAPPED request = {.hEvent = GetFileType(handle) == FILE_TYPE_PIPE ? xevent(true) : NULL};
    OVERLAPPED *overlapped = request.hEvent ? &request : NULL;
    DWORD most = size < LARGEST_TRANSFER ? (DWORD)size : LARGEST_TRANSFER;
    bool done = writing ? WriteFile(handle, bytes, most, count, overlapped)
                        : ReadFile(handle, bytes, most, count, overlapped);
    if (!done && overlapped && GetLastError() == ERROR_IO_PENDING)
        done = GetOverlappedResult(handle, overlapped, count, TRUE);
    handle_close(request.hEvent);
    return done;
}

static size_t read_console(HANDLE console, void *bytes, size_t size)
{
    wchar_t units[CONSOLE_UNITS + 1];
    size_t room = size / UTF8_PER_UNIT - 1;
    DWORD count, more = 0;
    do { /* Ctrl-C ends a read with nothing, and is not the end of input */
        SetLastError(ERROR_SUCCESS);
        if (!ReadConsoleW(console, units, room < CONSOLE_UNITS ? room : CONSOLE_UNITS, &count,
                          NULL))
            count = 0;
    } while (count == 0 && GetLastError() == ERROR_OPERATION_ABORTED);
    if (count == 0 || units[0] == CTRL_Z)
        return 0;
    if (IS_HIGH_SURROGATE(units[count - 1]) && ReadConsoleW(console, units + count, 1, &more, NULL))
        count += more;

    struct buf text = {0};
    buf_add_utf16(&text, units, count);
    size_t length = text.length;
    memcpy(bytes, text.data, length);
    buf_free(&text);
    return length;
}

size_t blocking_read(HANDLE handle, void *bytes, size_t size)
{
    if (handle_is_console(handle))
        return read_console(handle, bytes, size);
    DWORD count = 0;
    do { /* on a pipe, nothing is what an empty write sent */
        if (!transfer(handle, false, bytes, size, &count) && GetLastError() != ERROR_MORE_DATA)
            return 0;
    } while (count == 0 && GetFileType(handle) == FILE_TYPE_PIPE);
    return count;
}

static bool write_console(HANDLE console, const char *bytes, size_t length)
{
    size_t total;
    wchar_t *units = utf16_from_bytes(bytes, length, &total);
    bool written = true;
    for (size_t at = 0; written && at < total;) {
        DWORD count = total - at < CONSOLE_UNITS ? (DWORD)(total - at) : CONSOLE_UNITS;
        if (count > 1 && IS_HIGH_SURROGATE(units[at + count - 1]))
            count--;
        written = WriteConsoleW(console, units + at, count, &count, NULL) && count > 0;
        at += count;
    }
    free(units);
    return written;
}

static bool is_utf8(const char *bytes, size_t length)
{
    return length <= INT_MAX &&
           MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, bytes, (int)length, NULL, 0) > 0;
}

bool blocking_write(HANDLE handle, const void *bytes, size_t length)
{
    /* Text in the console's own code page is seldom valid UTF-8, and goes as it is. */
    if (handle_is_console(handle) && is_utf8(bytes, length))
        return write_console(handle, bytes, length);
    DWORD count;
    for (size_t at = 0; at < length; at += count)
        if (!transfer(handle, true, (char *)bytes + at, length - at, &count))
            return false;
    return true;
}
