#include "ui/iolaus/exchange.h"

#include "lib/net/link.h"

static void hang_up(struct exchange *exchange)
{
    if (exchange->stream)
        stream_free(exchange->stream);
    exchange->stream = NULL;
    if (exchange->state == EXCHANGE_WAITING)
        exchange->state = EXCHANGE_DROPPED;
}

static enum exchange_state read_answer(struct exchange *exchange, struct reader *body)
{
    const char *refusal = get_optional_text(body);
    if (refusal) {
        error_set(&exchange->refusal, "%s", refusal);
        return EXCHANGE_REFUSED;
    }
    get_report(body, &exchange->report);
    if (reader_done(body))
        return EXCHANGE_ANSWERED;
    error_set(&exchange->refusal, "the job's answer makes no sense; is it of another version?");
    return EXCHANGE_REFUSED;
}

static void on_readable(void *arg)
{
    struct exchange *exchange = arg;
    struct reader body;
    enum message_progress progress =
        message_receive(exchange->stream, &exchange->received, LINK_FRAME_MAX, &body);
    if (progress == MESSAGE_BROKEN || exchange->state != EXCHANGE_WAITING) {
        if (progress != MESSAGE_PARTIAL)
            hang_up(exchange);
    } else if (progress == MESSAGE_WHOLE) {
        exchange->state = read_answer(exchange, &body);
        buf_free(&exchange->received);
    }
}

void exchange_begin(struct exchange *exchange, struct event_base *loop, const char *address,
                    const struct query *query)
{
    static const struct stream_handler handler = {.readable = on_readable};
    *exchange = (struct exchange){.stream = control_connect(loop, address)};
    if (!exchange->stream) {
        exchange->state = EXCHANGE_DROPPED;
        return;
    }
    stream_watch(exchange->stream, &handler, exchange);
    stream_want_input(exchange->stream, true);
    struct buf body = {0};
    put_u32(&body, INSPECT_VERSION);
    put_query(&body, query);
    message_send(exchange->stream, &body);
    buf_free(&body);
}

static void on_deadline(void *arg)
{
    *(bool *)arg = true;
}

static bool await_each(struct event_base *loop, const struct exchange *exchanges, size_t count,
                       uint64_t milliseconds, bool until_hangup)
{
    bool late = false;
    struct timer *deadline = timer_new(loop, on_deadline, &late);
    timer_start(deadline, milliseconds);
    size_t done = 0;
    while (done < count) {
        if (until_hangup ? !exchanges[done].stream : exchanges[done].state != EXCHANGE_WAITING)
            done++;
        else if (late || event_base_loop(loop, EVLOOP_ONCE) != 0)
            break;
    }
    timer_free(deadline);
    return done == count;
}

bool exchanges_await(struct event_base *loop, const struct exchange *exchanges, size_t count,
                     uint64_t milliseconds)
{
    return await_each(loop, exchanges, count, milliseconds, false);
}

bool exchange_await_hangup(struct event_base *loop, const struct exchange *exchange,
                           uint64_t milliseconds)
{
    return await_each(loop, exchange, 1, milliseconds, true);
}

void exchange_free(struct exchange *exchange)
{
    hang_up(exchange);
    report_free(&exchange->report);
    buf_free(&exchange->received);
}
