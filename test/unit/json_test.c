#include "ui/iolaus/json.h"

#include "test/unit/unit.h"

static char *encode(const char *text)
{
    struct buf out = {0};
    json_text(&(struct json){.out = &out}, NULL, text);
    return buf_release(&out);
}

static void text_is_escaped(void **state)
{
    assert_owned_text(encode(NULL), "null");
    assert_owned_text(encode("a \"b\" \\ c"), "\"a \\\"b\\\" \\\\ c\"");
    assert_owned_text(encode("\n\x1b[2J\x7f"), "\"\\u000a\\u001b[2J\\u007f\"");
    assert_owned_text(encode("\xc2\x9b"), "\"\\u009b\""); /* CSI as one character */
    assert_owned_text(encode("é€😀"), "\"é€😀\"");
}

static void bytes_that_are_not_utf8_are_replaced(void **state)
{
    assert_owned_text(encode("\xff"), "\"\\ufffd\"");
    assert_owned_text(encode("\xe2\x82"), "\"\\ufffd\\ufffd\"");
    assert_owned_text(encode("\xc0\xa2"), "\"\\ufffd\\ufffd\""); /* an overlong quote */
    assert_owned_text(encode("\xed\xa0\x80"), "\"\\ufffd\\ufffd\\ufffd\"");
}

static void each_item_of_a_top_list_has_a_line(void **state)
{
    struct buf out = {0};
    struct json json = {.out = &out};
    json_open(&json, NULL, '{');
    json_open(&json, "ranks", '[');
    for (uint64_t i = 0; i < 2; i++) {
        json_open(&json, NULL, '{');
        json_number_if(&json, "pid", i == 1, UINT64_MAX);
        json_texts(&json, "argv", &(struct strlist){(char *[]){"a", "b"}, 2 * i});
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_texts(&json, "none", &(struct strlist){0});
    json_bool(&json, "complete", true);
    json_close(&json, '}');
    assert_owned_text(buf_release(&out),
                      "{\n"
                      "  \"ranks\": [\n"
                      "    {\"pid\": null, \"argv\": []},\n"
                      "    {\"pid\": 18446744073709551615, \"argv\": [\"a\", \"b\"]}\n"
                      "  ],\n"
                      "  \"none\": [],\n"
                      "  \"complete\": true\n"
                      "}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_escaped),
        cmocka_unit_test(bytes_that_are_not_utf8_are_replaced),
        cmocka_unit_test(each_item_of_a_top_list_has_a_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
