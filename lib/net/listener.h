/* A TCP port that anybody may reach. It bounds what callers cost until they have introduced
 * themselves, and leaves the decision to its owner. */
#pragma once

#include "lib/net/introduction.h"
#include "lib/net/secret.h"
#include "lib/net/system.h"

struct listener;

struct caller {
    struct link *link;
    struct address address;
    struct key fingerprint; /* of its token */
    bool knows_secret, has_voucher;
    enum munge_verdict munge;
    const char *munge_failure; /* for MUNGE_NO_PROOF */
    struct reader claim;       /* unproven too, and only for the length of the callback */
};

struct listener_options {
    const struct secret *secret;   /* borrowed */
    const struct address *address; /* NULL: all */
    uint16_t port_low, port_high;  /* both 0: any */
    bool without_munge;
};

/* `introduced` must call caller_answer, and may free the listener. */
struct listener *listener_open(struct event_base *loop, const struct listener_options *options,
                               void (*introduced)(void *arg, struct caller *caller), void *arg,
                               struct error *error);
uint16_t listener_port(const struct listener *listener);
void listener_free(struct listener *listener);

/* Returns the link for ANSWER_ACCEPTED, and otherwise closes it. */
struct link *caller_answer(struct caller *caller, enum answer answer, const char *why);
