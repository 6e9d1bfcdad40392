/* Reads one rank's stack. The rank is held only while its return addresses are collected. */
#pragma once

#include "proxy/inspect/linux/symbols.h"
#include "proxy/inspect/tracer.h"

struct unwinder {
    const struct libdw *dw;
    struct symbols *symbols;
    bool full_stacks, all_threads;
};

/* Adds the rank to `stacks`, with a stack or a problem. See seize.h about the calling thread. */
void unwind_rank(const struct unwinder *unwinder, const struct target *target,
                 struct stacks *stacks);
