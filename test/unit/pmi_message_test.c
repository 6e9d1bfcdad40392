/* The syntax of PMI messages and of a caller's greeting. */
#include "pm/pmi/greeting.h"
#include "pm/pmi/message.h"
#include "test/unit/unit.h"

#include <string.h>

enum syntax { LINE, BARE_FRAME, DOUBLED_FRAME };

/* Expects "command|key=value|...", or "malformed". The copy has no byte to spare. */
static void check(enum syntax syntax, const char *text, size_t length, const char *expected)
{
    char *copy = xmalloc(length + (syntax == LINE));
    memcpy(copy, text, length);
    struct pmi_message message;
    struct buf shown = {0};
    bool ok = syntax == LINE ? pmi_parse_line(copy, length, &message)
                             : pmi_parse_frame(copy, length, syntax == DOUBLED_FRAME, &message);
    buf_add_text(&shown, ok ? message.command : "malformed");
    for (const char *key, *value; ok && pmi_next_field(&message, &key, &value);)
        buf_printf(&shown, "|%s=%s", key, value);
    assert_string_equal(buf_text(&shown), expected);
    buf_free(&shown);
    free(copy);
}

static void test_fields(void **state)
{
    static const struct {
        enum syntax syntax;
        const char *text, *fields;
    } cases[] = {
        {LINE, "cmd=finalize", "finalize"},
        {LINE, "cmd=get  kvsname=k   key=-a/[0] ", "get|kvsname=k|key=-a/[0]"},
        {LINE, "cmd=put key=a value=segments=9 x=y ", "put|key=a|value=segments=9 x=y "},
        {LINE, "cmd=put key=a value=", "put|key=a|value="},
        {LINE, "cmd=abort exitcode=3 message=a b", "abort|exitcode=3|message=a b"},
        {LINE, "cmd=publish_name service=a b=c port=p q", "publish_name|service=a b=c|port=p q"},
        {LINE, "cmd=lookup_name service=a b", "lookup_name|service=a b"},
        {LINE, "", "malformed"},
        {LINE, "hello", "malformed"},
        {LINE, "cmd=get key", "malformed"},
        {LINE, "cmd=get =a", "malformed"},
        {LINE, "key=a cmd=get", "malformed"},
        {BARE_FRAME, "cmd=spawn;argv1=x=y;z;argc=2;", "spawn|argv1=x=y;z|argc=2"},
        {BARE_FRAME, "cmd=kvs-put;key=;value=a;;", "kvs-put|key=|value=a;"},
        {BARE_FRAME, "cmd=kvs-put;value=a;;b;=;", "kvs-put|value=a;;b;="},
        {DOUBLED_FRAME, "cmd=kvs-put;value=a;;b=c;;;key=;;;", "kvs-put|value=a;b=c;|key=;"},
        {DOUBLED_FRAME, "cmd=spawn;ppval0=;subcmd=a b;", "spawn|ppval0=|subcmd=a b"},
        {DOUBLED_FRAME, "cmd=kvs-put;value=a;b;", "malformed"},
        {DOUBLED_FRAME, "cmd=kvs-put;value=a;;", "malformed"},
        {BARE_FRAME, "cmd=finalize", "malformed"},
        {BARE_FRAME, ";", "malformed"},
        {BARE_FRAME, "", "malformed"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check(cases[i].syntax, cases[i].text, strlen(cases[i].text), cases[i].fields);
    check(LINE, "cmd=a\0b", 7, "malformed");
    check(BARE_FRAME, "cmd=a\0b;", 8, "malformed");
}

static void test_extents(void **state)
{
    static const struct {
        const char *bytes;
        enum pmi_extent_kind kind;
        size_t end;
    } cases[] = {
        {"cmd=a\ncmd=b\n", PMI_LINE, 6}, {"6     cmd=a;6", PMI_FRAME, 12},
        {"     6cmd=a;", PMI_FRAME, 12}, {"cmd=a", PMI_PARTIAL, 0},
        {"6   ", PMI_PARTIAL, 0},        {"6     cmd=a", PMI_PARTIAL, 0},
        {"6x", PMI_BAD_LENGTH, 0},       {"      cmd=a;", PMI_BAD_LENGTH, 0},
        {"1 2   c", PMI_BAD_LENGTH, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct pmi_extent extent = pmi_find_message(cases[i].bytes, strlen(cases[i].bytes), 0);
        assert_int_equal(extent.kind, cases[i].kind);
        if (cases[i].end)
            assert_int_equal(extent.end, cases[i].end);
    }
}

static void test_longest_line(void **state)
{
    char *line = xmalloc(PMI_LINE_MAX + 1);
    memset(line, 'x', PMI_LINE_MAX + 1);
    assert_int_equal(pmi_find_message(line, PMI_LINE_MAX, 0).kind, PMI_PARTIAL);
    assert_int_equal(pmi_find_message(line, PMI_LINE_MAX + 1, 0).kind, PMI_LONG_LINE);
    line[PMI_LINE_MAX] = '\n';
    assert_int_equal(pmi_find_message(line, PMI_LINE_MAX + 1, PMI_LINE_MAX).kind, PMI_LINE);
    free(line);
}

static void test_greetings(void **state)
{
    static const struct {
        const char *bytes;
        enum pmi_greeting greeting;
        uint32_t id;
    } cases[] = {
        {"cmd=initack pmiid=7\n", PMI_GREETING_ID, 7},
        {"23    cmd=fullinit;pmirank=8;", PMI_GREETING_ID, 8},
        {"36    cmd=fullinit;srcid=9;threaded=FALSE;", PMI_GREETING_ID, 9},
        {"cmd=init pmi_version=2 pmi_subversion=0\n", PMI_GREETING_VERSION_2, 0},
        {"", PMI_GREETING_PARTIAL, 0},
        {"cmd=initack pmiid=7", PMI_GREETING_PARTIAL, 0},
        {"cmd=initack pmiid=-1\n", PMI_GREETING_BAD, 0},
        {"cmd=initack\n", PMI_GREETING_BAD, 0},
        {"cmd=init pmi_version=1\n", PMI_GREETING_BAD, 0},
        {"GET / HTTP/1.1\r\n", PMI_GREETING_BAD, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf bytes = {0};
        size_t size = 0;
        uint32_t id = 0;
        buf_add_text(&bytes, cases[i].bytes);
        assert_int_equal(pmi_read_greeting(&bytes, &size, &id), cases[i].greeting);
        assert_int_equal(id, cases[i].id);
        if (id)
            assert_int_equal(size, bytes.length);
        buf_free(&bytes);
    }
}

/* Doubling its semicolons brings through whole every value of up to six awkward characters. */
static void test_doubling_round_trip(void **state)
{
    for (unsigned number = 1; number < 2 << 12; number++) {
        struct buf frame = {0}, expected = {0};
        buf_add_text(&frame, "cmd=c;v=");
        buf_add_text(&expected, "c|v=");
        for (unsigned rest = number; rest >= 4; rest /= 4) {
            char c = ";= a"[rest % 4];
            buf_add(&expected, &c, 1);
            buf_add(&frame, c == ';' ? ";;" : &c, c == ';' ? 2 : 1);
        }
        buf_add_text(&frame, ";k=1;");
        buf_add_text(&expected, "|k=1");
        check(DOUBLED_FRAME, frame.data, frame.length, expected.data);
        buf_free(&frame);
        buf_free(&expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_fields),
        cmocka_unit_test(test_extents),
        cmocka_unit_test(test_longest_line),
        cmocka_unit_test(test_greetings),
        cmocka_unit_test(test_doubling_round_trip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
