/* An event that owns its descriptor, and fires whenever that is readable. */
#pragma once

#include <event2/event.h>

/* NULL, with errno set and the descriptor closed, if `fd` is -1 or cannot be watched. */
struct event *watch_new(struct event_base *loop, int fd, event_callback_fn readable, void *arg);
void watch_free(struct event *watch);
