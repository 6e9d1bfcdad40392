/* The names of signals, and the words for how a process ended. */
#include "lib/signals.h"

#include "test/unit/unit.h"

static void every_name_parses_back(void **state)
{
    for (int signal = 1, parsed; signal < SIGNAL_LIMIT; signal++) {
        assert_true(signal_parse(signal_name(signal).text, &parsed));
        assert_int_equal(parsed, signal);
        assert_int_equal(signal_asks_to_end(signal), signal <= 3 || signal == 15);
    }
    assert_string_equal(signal_name(11).text, "SIGSEGV");
    assert_string_equal(signal_name(34).text, "SIG34");
}

static void a_signal_has_several_spellings(void **state)
{
    const char *good[] = {"TERM", "term", "SIGTERM", "sigTerm", "15"};
    const char *bad[] = {"", "SIG", "0", "-9", "65", "4294967295", "TERMS"};
    int signal;
    for (size_t i = 0; i < COUNT_OF(good); i++)
        assert_true(signal_parse(good[i], &signal) && signal == SIGNAL_TERM);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(signal_parse(bad[i], &signal));
}

static const struct {
    struct exit_status status;
    const char *words;
} endings[] = {
    {{0, 0}, "exited with status 0"},
    {{3, 0}, "exited with status 3"},
    {{0, 9}, "was killed by SIGKILL (signal 9)"},
    {{0xC0000005, 0}, "crashed with 0xC0000005 (access violation)"},
    {{0xFFFFFFFF, 0}, "exited with status 0xFFFFFFFF"},
};

static void an_ending_keeps_its_words_across_the_wire(void **state)
{
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct buf bytes = {0};
        put_exit_status(&bytes, endings[i].status);
        struct reader in = reader_of(&bytes);
        struct exit_status status = get_exit_status(&in);
        assert_true(reader_done(&in));
        assert_int_equal(exit_status_ok(status), i == 0);
        assert_owned_text(exit_status_describe(status), endings[i].words);
        buf_free(&bytes);
    }
}

static void the_wire_refuses_an_unknown_signal(void **state)
{
    struct reader in = {.at = "\0\0\0\0\0\0\0\x41", .left = 8};
    get_exit_status(&in);
    assert_true(in.bad);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_name_parses_back),
        cmocka_unit_test(a_signal_has_several_spellings),
        cmocka_unit_test(an_ending_keeps_its_words_across_the_wire),
        cmocka_unit_test(the_wire_refuses_an_unknown_signal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
