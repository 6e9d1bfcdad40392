/* The proxy itself traces its ranks, because Yama lets only an ancestor do so. A thread does the
 * work, which may wait on a rank or a file server, and gives each rank a thread of its own in turn:
 * when that one ends, the kernel lets go of whatever it could not release. */
#include "proxy/inspect/tracer.h"

#include "proxy/inspect/linux/unwind.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { THREAD_STACK_BYTES = 8 << 20 }; /* libdw recurses, and `ulimit -s` may be anything */

struct trace {
    struct target *targets;
    size_t count;
    bool full_stacks, all_threads;
    pthread_t thread;
    int finished_fd;

    /* The loop's. */
    struct event *event;
    void (*done)(void *arg);
    void *arg;

    pthread_mutex_t lock; /* of the rest */
    struct stacks stacks;
    size_t traced; /* targets */
    bool collected, finished, abandoned;
};

struct visit {
    const struct unwinder *unwinder;
    const struct target *target;
    struct stacks stacks;
};

static bool start_thread(pthread_t *thread, void *(*run)(void *), void *arg, struct error *error)
{
    pthread_attr_t attributes;
    int cause = pthread_attr_init(&attributes);
    if (cause == 0) {
        cause = pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
        if (cause == 0)
            cause = pthread_create(thread, &attributes, run, arg);
        pthread_attr_destroy(&attributes);
    }
    return cause == 0 || fail(error, "cannot start a thread: %s; check ulimit -u", strerror(cause));
}

static void destroy(struct trace *trace)
{
    if (trace->finished_fd >= 0)
        close(trace->finished_fd);
    pthread_mutex_destroy(&trace->lock);
    stacks_free(&trace->stacks);
    free(trace->targets);
    free(trace);
}

static void *visit_rank(void *arg)
{
    struct visit *visit = arg;
    unwind_rank(visit->unwinder, visit->target, &visit->stacks);
    return NULL;
}

/* False if nobody waits for more. */
static bool hand_in(struct trace *trace, const struct stacks *stacks)
{
    pthread_mutex_lock(&trace->lock);
    stacks_merge(&trace->stacks, stacks);
    trace->traced++;
    bool wanted = !trace->collected && !trace->abandoned;
    pthread_mutex_unlock(&trace->lock);
    return wanted;
}

static void visit_all(struct trace *trace)
{
    struct libdw dw;
    struct error error;
    bool loaded = libdw_load(&dw, &error), wanted = true;
    struct unwinder unwinder = {&dw, symbols_new(&dw), trace->full_stacks, trace->all_threads};
    for (size_t i = 0; i < trace->count && wanted; i++) {
        const struct target *target = &trace->targets[i];
        struct visit visit = {.unwinder = &unwinder, .target = target};
        pthread_t thread;
        if (loaded && start_thread(&thread, visit_rank, &visit, &error))
            pthread_join(thread, NULL);
        else
            stacks_add(&visit.stacks, target->world, target->rank, error.text, (struct reader){0});
        wanted = hand_in(trace, &visit.stacks);
        stacks_free(&visit.stacks);
    }
    symbols_free(unwinder.symbols);
}

static void *run_trace(void *arg)
{
    struct trace *trace = arg;
    visit_all(trace);
    pthread_mutex_lock(&trace->lock);
    trace->finished = true;
    bool abandoned = trace->abandoned;
    pthread_mutex_unlock(&trace->lock);
    if (abandoned)
        destroy(trace);
    else
        eventfd_write(trace->finished_fd, 1); /* only a count near 2^64 could fail it */
    return NULL;
}

static void on_finished(evutil_socket_t fd, short events, void *arg)
{
    struct trace *trace = arg;
    trace->done(trace->arg);
}

struct trace *trace_start(struct event_base *loop, const struct query *query,
                          const struct target *targets, size_t count, void (*done)(void *arg),
                          void *arg, struct error *error)
{
    struct trace *trace = xmalloc(sizeof *trace);
    *trace = (struct trace){
        .targets = memcpy(xcalloc(count, sizeof *targets), targets, count * sizeof *targets),
        .count = count,
        .full_stacks = query->full_stacks,
        .all_threads = query->all_threads,
        .done = done,
        .arg = arg,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    trace->finished_fd = eventfd(0, EFD_CLOEXEC);
    trace->event = event_new(loop, trace->finished_fd, EV_READ, on_finished, trace);
    if (trace->finished_fd < 0 || event_add(trace->event, NULL) != 0)
        error_set(error, "cannot start to trace: %s; check ulimit -n", strerror(errno));
    else if (start_thread(&trace->thread, run_trace, trace, error))
        return trace;
    event_free(trace->event);
    destroy(trace);
    return NULL;
}

void trace_collect(struct trace *trace, struct stacks *stacks)
{
    pthread_mutex_lock(&trace->lock);
    trace->collected = true;
    stacks_merge(stacks, &trace->stacks);
    for (size_t i = trace->traced; i < trace->count; i++)
        stacks_add(stacks, trace->targets[i].world, trace->targets[i].rank, TRACE_LATE,
                   (struct reader){0});
    pthread_mutex_unlock(&trace->lock);
}

void trace_free(struct trace *trace)
{
    if (!trace)
        return;
    event_free(trace->event);
    pthread_t thread = trace->thread;
    pthread_mutex_lock(&trace->lock);
    bool finished = trace->finished;
    trace->abandoned = !finished;
    pthread_mutex_unlock(&trace->lock);
    if (finished) {
        pthread_join(thread, NULL);
        destroy(trace);
    } else {
        pthread_detach(thread);
    }
}

bool tracer_check(struct error *error)
{
    struct libdw dw;
    return libdw_load(&dw, error);
}
