/* Which CPUs, memory and GPUs each rank of a node gets. */
#pragma once

#include "lib/error.h"
#include "lib/ranges.h"
#include "pm/settings.h"

enum membind { MEMBIND_DEFAULT, MEMBIND_FIRST_TOUCH, MEMBIND_BIND, MEMBIND_INTERLEAVE };

/* By the system's own numbers. On Windows, CPU n is bit n % 64 of processor group n / 64. */
struct binding {
    struct ranges cpus; /* empty: unbound */
    enum membind memory;
    struct ranges memory_nodes;
    struct strlist variables; /* NAME=VALUE, for the rank's environment */
    char *report;             /* the line for -report-bindings, with its newline, or NULL */
};

void binding_free(struct binding *binding);

/* Checks the spelling of the options, so that mpiexec refuses them before anything starts. */
bool binding_check(const struct binding_settings *settings, const char *host_binding,
                   struct error *error);
