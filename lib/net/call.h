/* Calls a listener of our job, says who we are, and hears its answer. A callee that is busy is
 * called again without end, so the owner keeps a deadline. */
#pragma once

#include "lib/net/dial.h"
#include "lib/net/introduction.h"

struct call;

struct call_request {
    struct dial_target target;
    struct key token;
    const struct secret *secret; /* NULL if we have none */
    bool needs_munge, without_munge;
    uint32_t retries; /* while nobody is there */
    struct buf claim; /* for the listener's owner */
};

struct call_handler {
    /* The callee is found, and is about to hear from us. May be NULL, and may come again. */
    void (*reached)(void *arg, const struct address *address);
    /* The last word; it should free the call. `link` comes with ANSWER_ACCEPTED. A call that could
     * not be made counts as ANSWER_REFUSED. */
    void (*answered)(void *arg, enum answer answer, struct link *link, const char *why);
};

/* Takes over what `request` holds, but for the secret, which it borrows. */
NEVER_NULL struct call *call_start(struct event_base *loop, const struct call_request *request,
                                   const struct call_handler *handler, void *arg);
const char *call_last_failure(const struct call *call); /* "" if there was none */
void call_free(struct call *call);
