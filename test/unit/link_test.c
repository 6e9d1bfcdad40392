/* Links over a real socket pair, and the records of a seal. */
#include "lib/net/link.h"

#include "lib/net/secret.h"
#include "test/unit/unit.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { TYPE = LINK_FIRST_TYPE, NOT_LOST = -1 };

struct end {
    struct link *link;
    struct buf received;
    size_t frames;
    int loss;
    bool free_at_frame, hold_at_frame, refuse;
};

struct pair {
    struct event_base *loop;
    struct end a, b;
    int sockets[2];
};

static const uint8_t one_key[SEAL_KEY_SIZE] = {1}, other_key[SEAL_KEY_SIZE] = {2};

static bool on_frame(void *arg, uint8_t type, struct reader *body)
{
    struct end *end = arg;
    if (end->free_at_frame) {
        link_free(end->link);
        end->link = NULL;
    }
    if (end->hold_at_frame)
        link_watch(end->link, NULL, NULL);
    buf_add(&end->received, body->at, body->left);
    end->frames++;
    return !end->refuse;
}

static void on_lost(void *arg, enum link_loss how)
{
    struct end *end = arg;
    assert_int_equal(end->loss, NOT_LOST);
    end->loss = how;
}

static const struct link_handler handler = {on_frame, on_lost};

static void open_pair(struct pair *pair, bool sealed)
{
    struct error error;
    *pair = (struct pair){.loop = loop_new(&error), .a.loss = NOT_LOST, .b.loss = NOT_LOST};
    assert_true(keys_init(&error));
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair->sockets), 0);
    pair->a.link = link_new(pair->loop, stream_from_socket(pair->loop, pair->sockets[0]),
                            sealed ? seal_new(one_key, other_key) : NULL);
    pair->b.link = link_new(pair->loop, stream_from_socket(pair->loop, pair->sockets[1]),
                            sealed ? seal_new(other_key, one_key) : NULL);
    link_watch(pair->a.link, &handler, &pair->a);
    link_watch(pair->b.link, &handler, &pair->b);
}

static void close_pair(struct pair *pair)
{
    link_free(pair->a.link);
    link_free(pair->b.link);
    buf_free(&pair->a.received);
    buf_free(&pair->b.received);
    event_base_free(pair->loop);
}

static void send_text(struct end *end, const char *text)
{
    link_send(end->link, frame_copy(TYPE, (struct reader){.at = text, .left = strlen(text)}));
}

static void await_frames(struct pair *pair, size_t count)
{
    while (pair->b.frames < count && pair->b.loss == NOT_LOST)
        event_base_loop(pair->loop, EVLOOP_ONCE);
}

static void await_loss(struct pair *pair, int loss)
{
    await_frames(pair, SIZE_MAX);
    assert_int_equal(pair->b.loss, loss);
}

static void run_for(struct pair *pair, long milliseconds)
{
    event_base_loopexit(pair->loop, &(struct timeval){0, milliseconds * 1000});
    event_base_dispatch(pair->loop);
}

static void frames_of_all_sizes_arrive_in_order(void **state)
{
    for (int sealed = 0; sealed < 2; sealed++) {
        struct pair pair;
        open_pair(&pair, sealed);
        struct buf sent = {0};
        uint64_t seed = 1;
        for (int i = 0; i < 200; i++) {
            struct frame *frame = frame_new(TYPE);
            size_t length = i == 100 ? 5 << 20 : random_below(&seed, 1U << (i % 18));
            memset(buf_reserve(&frame->body, length), i, length);
            buf_commit(&frame->body, length);
            buf_add(&sent, frame->body.data, length);
            link_send(pair.a.link, frame);
        }
        await_frames(&pair, 200);
        assert_int_equal(pair.b.received.length, sent.length);
        assert_true(memcmp(pair.b.received.data, sent.data, sent.length) == 0);
        buf_free(&sent);
        close_pair(&pair);
    }
}

static void last_frames_come_before_the_loss(void **state)
{
    struct pair pair;
    open_pair(&pair, true);
    send_text(&pair.a, "good");
    send_text(&pair.a, "bye");
    link_free(pair.a.link);
    pair.a.link = NULL;
    await_loss(&pair, LINK_CLOSED);
    assert_string_equal(pair.b.received.data, "goodbye");
    close_pair(&pair);
}

static void a_handler_may_free_its_link(void **state)
{
    struct pair pair;
    open_pair(&pair, false);
    pair.b.free_at_frame = true;
    send_text(&pair.a, "first");
    send_text(&pair.a, "second");
    while (pair.a.loss == NOT_LOST)
        event_base_loop(pair.loop, EVLOOP_ONCE);
    assert_string_equal(pair.b.received.data, "first");
    close_pair(&pair);
}

static void frames_are_held_for_the_next_handler(void **state)
{
    struct pair pair;
    open_pair(&pair, false);
    pair.b.hold_at_frame = true;
    send_text(&pair.a, "first");
    send_text(&pair.a, "second");
    await_frames(&pair, 1);
    assert_string_equal(pair.b.received.data, "first");
    link_watch(pair.b.link, &handler, &pair.b);
    await_frames(&pair, 2);
    assert_string_equal(pair.b.received.data, "firstsecond");
    close_pair(&pair);
}

static void nonsense_garbles_a_link(void **state)
{
    static const char headers[][6] = {"\x40\0\0\1\x08", "\0\0\0\0\x07", "\0\0\0\0\0"};
    struct pair pair;
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        open_pair(&pair, false);
        assert_int_equal(write(pair.sockets[0], headers[i], 5), 5);
        await_loss(&pair, LINK_GARBLED);
        assert_int_equal(pair.b.frames, 0);
        close_pair(&pair);
    }
    open_pair(&pair, false);
    pair.b.refuse = true;
    send_text(&pair.a, "first");
    send_text(&pair.a, "second");
    await_loss(&pair, LINK_GARBLED);
    assert_int_equal(pair.b.frames, 1);
    close_pair(&pair);
}

static void only_a_silent_peer_is_lost(void **state)
{
    struct pair pair;
    open_pair(&pair, false);
    link_limit_silence(pair.b.link, 1); /* which with its allowance is 700 ms */
    run_for(&pair, 950);
    assert_int_equal(pair.b.loss, NOT_LOST);

    int held = dup(pair.sockets[0]);
    link_announce_pause(pair.a.link, true);
    link_free(pair.a.link);
    pair.a.link = NULL;
    run_for(&pair, 950);
    assert_int_equal(pair.b.loss, NOT_LOST);

    link_limit_silence(pair.b.link, 1);
    await_loss(&pair, LINK_SILENT);
    close(held);
    close_pair(&pair);
}

static void wrap_text(const char *text, struct buf *record)
{
    struct seal *seal = seal_new(one_key, other_key);
    struct evbuffer *plain = evbuffer_new(), *sealed = evbuffer_new();
    evbuffer_add(plain, text, strlen(text));
    seal_wrap(seal, plain, sealed);
    buf_add(record, evbuffer_pullup(sealed, -1), evbuffer_get_length(sealed));
    evbuffer_free(plain);
    evbuffer_free(sealed);
    seal_free(seal);
}

/* Returns what a receiver makes of `bytes`: "!" follows if it refuses them. */
static char *unwrap(const struct buf *bytes, const uint8_t *key)
{
    struct seal *seal = seal_new(other_key, key);
    struct buf sealed = {0}, plain = {0};
    buf_add(&sealed, bytes->data, bytes->length);
    if (!seal_unwrap(seal, &sealed, &plain))
        buf_add_text(&plain, "!");
    seal_free(seal);
    buf_free(&sealed);
    return buf_release(&plain);
}

static void a_seal_refuses_what_was_changed_or_repeated(void **state)
{
    struct buf record = {0};
    wrap_text("secret", &record);
    assert_null(memmem(record.data, record.length, "secret", 6));
    assert_owned_text(unwrap(&record, one_key), "secret");
    assert_owned_text(unwrap(&record, other_key), "!");
    for (size_t i = 0; i < record.length; i++) {
        record.data[i] ^= 2;
        bool waits_for_more = i == 2;
        assert_owned_text(unwrap(&record, one_key), waits_for_more ? "" : "!");
        record.data[i] ^= 2;
    }
    wrap_text("secret", &record);
    assert_owned_text(unwrap(&record, one_key), "secret!");
    buf_free(&record);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_of_all_sizes_arrive_in_order),
        cmocka_unit_test(last_frames_come_before_the_loss),
        cmocka_unit_test(a_handler_may_free_its_link),
        cmocka_unit_test(frames_are_held_for_the_next_handler),
        cmocka_unit_test(nonsense_garbles_a_link),
        cmocka_unit_test(only_a_silent_peer_is_lost),
        cmocka_unit_test(a_seal_refuses_what_was_changed_or_repeated),
    };
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
