/* Finds which of a host's addresses leads to our job, and shakes hands there. */
#pragma once

#include "lib/net/handshake.h"
#include "lib/net/socket.h"

struct dial;

struct dial_target {
    struct strlist hosts; /* addresses or names, the likeliest first */
    uint16_t port;
    struct key public_key;
};

/* One of the two runs, once, and should free the dial. */
struct dial_handler {
    void (*linked)(void *arg, struct link *link, const struct address *address);
    /* `nobody_there` is false if the callee may be merely busy, or the network slow. */
    void (*failed)(void *arg, const char *why, bool nobody_there);
};

/* Borrows `target`. */
NEVER_NULL struct dial *dial_start(struct event_base *loop, const struct dial_target *target,
                                   const struct dial_handler *handler, void *arg);
void dial_free(struct dial *dial);
