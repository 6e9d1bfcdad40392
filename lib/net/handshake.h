/* Turns a fresh connection into a sealed link, and proves to the caller that the callee holds the
 * job's secret. The caller needs only the public key, and has proved nothing yet: see call.h. */
#pragma once

#include "lib/net/link.h"
#include "lib/net/secret.h"

struct handshake;

/* Runs once, and should free the handshake. Without a `link`, `impostor` tells a wrong answer from
 * a connection that closed. */
typedef void handshake_done(void *arg, struct link *link, bool impostor);

/* Both take over the stream. Their owner keeps the deadline. */
NEVER_NULL struct handshake *handshake_call(struct event_base *loop, struct stream *stream,
                                            const struct key *public_key, handshake_done *done,
                                            void *arg);
NEVER_NULL struct handshake *handshake_answer(struct event_base *loop, struct stream *stream,
                                              const struct secret *secret, handshake_done *done,
                                              void *arg);
void handshake_free(struct handshake *handshake);
