/* What the benchmarks' programs share. They link only libc, so that they start at once. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static inline void require(bool ok, const char *complaint)
{
    if (!ok) {
        dprintf(STDERR_FILENO, "bench: %s\n", complaint);
        _exit(99);
    }
}

static inline long count_in(const char *text, const char *complaint)
{
    char *end = NULL;
    long count = text ? strtol(text, &end, 10) : -1;
    require(count >= 0 && end != text && *end == '\0', complaint);
    return count;
}

static inline void write_all(int fd, const char *bytes, size_t size)
{
    while (size > 0) {
        ssize_t written = write(fd, bytes, size);
        require(written > 0, "cannot write");
        bytes += written;
        size -= (size_t)written;
    }
}
