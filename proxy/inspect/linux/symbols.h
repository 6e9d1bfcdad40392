/* From addresses in a file to functions and lines. Ranks load the same files at different places,
 * so each file is read once here, at its own addresses, and each address looked up once. */
#pragma once

#include "proxy/inspect/linux/libdw.h"
#include "proxy/inspect/stacks.h"

/* The calls that are under way at one address, innermost first: several if some were inlined. */
struct site {
    struct call *calls;
    size_t count;
};

struct symbols;

NEVER_NULL struct symbols *symbols_new(const struct libdw *dw);
void symbols_free(struct symbols *symbols);

/* `path` opens the file, and `name` is what to call it. NULL if it cannot be read. Any
 * thread may call this, and a site never changes. */
const struct site *symbols_find(struct symbols *symbols, const char *path, const char *name,
                                uint64_t address);

const char *file_name_of(const char *path);
