/* Encrypts and authenticates the bytes of a link, once a handshake has agreed on keys. */
#pragma once

#include <event2/buffer.h>
#include <stdbool.h>

struct seal;

void seal_wrap(struct seal *seal, struct evbuffer *plain, struct evbuffer *sealed); /* all of it */
/* Moves every whole record. False if one was forged, replayed or too large. */
bool seal_unwrap(struct seal *seal, struct evbuffer *sealed, struct evbuffer *plain);
void seal_free(struct seal *seal);
