#include "launcher/linux/watch.h"

#include <errno.h>
#include <unistd.h>

struct event *watch_new(struct event_base *loop, int fd, event_callback_fn readable, void *arg)
{
    if (fd < 0)
        return NULL;
    struct event *watch = event_new(loop, fd, EV_READ | EV_PERSIST, readable, arg);
    if (event_add(watch, NULL) == 0)
        return watch;
    int error = errno;
    watch_free(watch);
    errno = error;
    return NULL;
}

void watch_free(struct event *watch)
{
    if (!watch)
        return;
    int fd = event_get_fd(watch);
    event_free(watch);
    close(fd);
}
