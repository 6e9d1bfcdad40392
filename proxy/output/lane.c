#include "proxy/output/lane.h"

enum { FLOOR_PATIENCE_MS = 2000 };

static void stop_waiting(struct lane *lane, struct source *source)
{
    if (source->is_waiting)
        TAILQ_REMOVE(&lane->waiting, source, waiting);
    source->is_waiting = false;
}

static bool has_room(struct lane *lane)
{
    bool room = lane->has_room(lane->arg, lane->index);
    lane->was_full |= !room;
    return room;
}

static void start_patience(struct lane *lane)
{
    lane->was_full = !lane->has_room(lane->arg, lane->index);
    timer_start(lane->patience, FLOOR_PATIENCE_MS);
}

static void give_floor(struct lane *lane, struct source *holder)
{
    if (holder == lane->floor)
        return;
    lane->floor = holder;
    timer_stop(lane->patience);
    if (!holder) {
        lane_wake(lane);
        return;
    }
    struct source *source;
    TAILQ_FOREACH (source, &lane->waiting, waiting) {
        if (!source->is_meek) {
            start_patience(lane);
            break;
        }
    }
}

static void on_patience_lost(void *arg)
{
    struct lane *lane = arg;
    if (lane->was_full) {
        start_patience(lane);
        return;
    }
    /* Nor may those in the queue each keep the rest waiting as long again. */
    struct source *source;
    TAILQ_FOREACH (source, &lane->waiting, waiting)
        source->is_torn = true;
    lane->floor->is_torn = true;
    give_floor(lane, NULL);
}

static void pump(void *arg)
{
    struct lane *lane = arg;
    for (;;) {
        struct source *next = lane->floor ? lane->floor : TAILQ_FIRST(&lane->waiting);
        if (!next || !next->is_waiting || !has_room(lane))
            return;
        stop_waiting(lane, next);
        next->turn(next);
    }
}

void lane_init(struct lane *lane, struct event_base *loop)
{
    TAILQ_INIT(&lane->waiting);
    lane->patience = timer_new(loop, on_patience_lost, lane);
    lane->pump = timer_new(loop, pump, lane);
}

void lane_free(struct lane *lane)
{
    timer_free(lane->patience);
    timer_free(lane->pump);
}

bool lane_request(struct lane *lane, struct source *source)
{
    bool is_next = lane->floor ? lane->floor == source : TAILQ_EMPTY(&lane->waiting);
    if (is_next && has_room(lane)) {
        stop_waiting(lane, source);
        return true;
    }
    if (!source->is_waiting)
        TAILQ_INSERT_TAIL(&lane->waiting, source, waiting);
    source->is_waiting = true;
    if (lane->floor && lane->floor != source && !source->is_meek && !timer_running(lane->patience))
        start_patience(lane);
    return false;
}

void lane_pass(struct lane *lane, struct source *source, struct chunk *chunk)
{
    source->is_torn &= chunk->is_open;
    chunk->is_open &= !source->is_torn;
    give_floor(lane, chunk->is_open ? source : NULL);
    lane->deliver(lane->arg, lane->index, chunk);
}

void lane_leave(struct lane *lane, struct source *source)
{
    stop_waiting(lane, source);
    if (lane->floor == source)
        give_floor(lane, NULL);
}

void lane_wake(struct lane *lane)
{
    if (!TAILQ_EMPTY(&lane->waiting))
        timer_soon(lane->pump);
}
