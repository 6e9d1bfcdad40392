/* -contain pidns: a PID namespace for the ranks. Its init dies with the proxy, and the kernel then
 * kills everything inside, daemons too. */
#pragma once

#include "lib/error.h"

#include <sys/types.h>

struct pidns {
    pid_t init;        /* our child; 0 once it is reaped */
    int namespaces[3]; /* for setns, in this order */
    size_t count;
};

/* Call it before any thread exists. The init passes the signals that ask to end on to the orphans
 * that it adopts. */
struct pidns *pidns_new(struct error *error);
/* The ranks are gone: the init exits as soon as their orphans are, too. */
void pidns_drain(const struct pidns *pidns);
void pidns_free(struct pidns *pidns);
