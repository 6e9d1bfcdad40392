/* The table of options is sound, and names are found as users type them. */
#include "ui/command/options.h"

#include "test/unit/unit.h"

#include <string.h>

static void no_name_is_used_twice(void **state)
{
    struct strlist seen = {0};
    for (struct option_cursor at = {0}; options_next(&at);) {
        struct strlist words = {0};
        option_words(at.option->names, &words);
        for (size_t i = 0; i < words.count; i++)
            assert_ptr_equal(option_find(words.items[i]), at.option);
        option_words(at.option->variables, &words);
        assert_int_not_equal(words.count, 0);
        for (size_t i = 0; i < words.count; i++) {
            assert_false(strlist_contains(&seen, words.items[i]));
            strlist_add(&seen, words.items[i]);
        }
        strlist_free(&words);
    }
    assert_true(seen.count > 150);
    strlist_free(&seen);
}

static void case_counts_only_for_two_letters(void **state)
{
    assert_ptr_equal(option_find("N"), option_find("n"));
    assert_ptr_equal(option_find("Bind-To"), option_find("bind-to"));
    assert_ptr_equal(option_find("H"), option_find("host"));
    assert_ptr_equal(option_find("h"), option_find("help"));
    assert_ptr_equal(option_find("V"), option_find("version"));
    assert_ptr_equal(option_find("v"), option_find("verbose"));
    assert_null(option_find(""));
    assert_null(option_find("n np"));
    assert_null(option_find("hos"));
}

static void near_misses_get_a_suggestion(void **state)
{
    static const char *const slips[][2] = {
        {"hostfiel", "hostfile"},
        {"bindto", "bind-to"},
        {"BIND_TO", "bind-to"},
        {"timout", "timeout"},
        {"dryrun", "dry-run"},
        {"pnn", "ppn"},
        {"n4", "n"},
        {"np16", "np"},
        {"config", "configfile"},
        {"wdri", "wdir"},
        {"report", "report-bindings"},
    };
    for (size_t i = 0; i < COUNT_OF(slips); i++)
        assert_owned_text(option_suggest(slips[i][0]), slips[i][1]);
}

static void far_misses_get_none(void **state)
{
    char longest[300] = {0};
    memset(longest, 'n', sizeof longest - 1);
    const char *const names[] = {"", "q", "soft", "arch", "initial-errhandler", longest};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_null(option_suggest(names[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_name_is_used_twice),
        cmocka_unit_test(case_counts_only_for_two_letters),
        cmocka_unit_test(near_misses_get_a_suggestion),
        cmocka_unit_test(far_misses_get_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
