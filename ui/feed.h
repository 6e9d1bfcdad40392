/* Reads mpiexec's stdin for the ranks, no further ahead of the slowest than STDIN_WINDOW. */
#pragma once

#include "lib/net/link.h"

struct feed;

struct feed *feed_start(struct event_base *loop, struct link *link, struct error *error);
bool feed_taken(struct feed *feed, struct reader *body); /* MSG_STDIN_TAKEN */
void feed_free(struct feed *feed);
