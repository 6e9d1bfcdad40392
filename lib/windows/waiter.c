#include "lib/windows/waiter.h"

#include <stdlib.h>

struct waiter {
    HANDLE own_event, registration;
    struct event *wakeup;
    void (*signalled)(void *arg);
    void *arg;
};

static void CALLBACK wake_loop(void *arg, BOOLEAN timed_out)
{
    struct waiter *waiter = arg;
    event_active(waiter->wakeup, EV_READ, 1);
}

static void on_wakeup(evutil_socket_t unused, short events, void *arg)
{
    struct waiter *waiter = arg;
    if (events & EV_READ)
        waiter->signalled(waiter->arg);
}

static struct waiter *wait_for(struct event_base *loop, HANDLE handle, ULONG flags,
                               void (*signalled)(void *arg), void *arg)
{
    struct waiter *waiter = xcalloc(1, sizeof *waiter);
    waiter->signalled = signalled;
    waiter->arg = arg;
    waiter->wakeup = event_new(loop, -1, EV_PERSIST, on_wakeup, waiter);
    /* A loop with no event added would think that nothing more can happen, and return. */
    event_add(waiter->wakeup, &(struct timeval){.tv_sec = 3600});
    if (!RegisterWaitForSingleObject(&waiter->registration, handle, wake_loop, waiter, INFINITE,
                                     flags | WT_EXECUTEINWAITTHREAD))
        exit_exhausted("a wait");
    return waiter;
}

struct waiter *waiter_new(struct event_base *loop, void (*signalled)(void *arg), void *arg)
{
    HANDLE event = xevent(false);
    struct waiter *waiter = wait_for(loop, event, WT_EXECUTEDEFAULT, signalled, arg);
    waiter->own_event = event;
    return waiter;
}

struct waiter *waiter_for_exit(struct event_base *loop, HANDLE process,
                               void (*signalled)(void *arg), void *arg)
{
    return wait_for(loop, process, WT_EXECUTEONLYONCE, signalled, arg);
}

HANDLE waiter_event(const struct waiter *waiter)
{
    return waiter->own_event;
}

void waiter_free(struct waiter *waiter)
{
    if (!waiter)
        return;
    UnregisterWaitEx(waiter->registration, INVALID_HANDLE_VALUE); /* waits for wake_loop */
    event_free(waiter->wakeup);
    handle_close(waiter->own_event);
    free(waiter);
}
