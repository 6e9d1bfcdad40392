/* What is handed to CreateProcess: text, command lines, environments and processor groups. */
#include "launcher/windows/command_line.h"
#include "launcher/windows/cpu_group.h"
#include "launcher/windows/environment_block.h"
#include "lib/windows/utf16.h"
#include "test/unit/unit.h"

#include <string.h>

#define LIST(...) ((char *[]){__VA_ARGS__, NULL})

static void assert_utf16(const char *text, const uint16_t *expected, size_t count)
{
    size_t units;
    uint16_t *actual = utf16_from_bytes(text, strlen(text), &units);
    assert_int_equal(units, count);
    assert_memory_equal(actual, expected, (count + 1) * sizeof *expected);
    free(actual);
}

static void text_converts(void **state)
{
    assert_utf16("aé日😀", u"aé日😀", 5);
    assert_owned_text(utf8_from(u"aé日😀"), "aé日😀");
    assert_owned_text(utf8_from(u""), "");
}

static void bad_bytes_are_replaced(void **state)
{
    assert_utf16("a\xff", u"a\uFFFD", 2);
    assert_utf16("\xe6\x97", u"\uFFFD\uFFFD", 2);                     /* cut short */
    assert_utf16("\xc0\xa2", u"\uFFFD\uFFFD", 2);                     /* a quote, overlong */
    assert_utf16("\xf4\x90\x80\x80", u"\uFFFD\uFFFD\uFFFD\uFFFD", 4); /* past U+10FFFF */
}

static void any_name_comes_back_unchanged(void **state)
{
    static const uint16_t edges[] = {1,      0x7F,   0x80,   0x7FF,  0x800, 0xD7FF,
                                     0xD800, 0xDBFF, 0xDC00, 0xDFFF, 0xFFFF};
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        uint16_t name[5] = {0};
        for (size_t i = 0; i < 4; i++)
            name[i] = edges[random_below(&seed, COUNT_OF(edges))];
        char *text = utf8_from(name);
        assert_utf16(text, name, 4);
        free(text);
    }
}

static void assert_line(char *const *argv, const char *expected)
{
    struct error error;
    assert_owned_text(command_line_for_program(argv, &error), expected);
}

static void arguments_are_quoted(void **state)
{
    assert_line(LIST("a", "b", "", "c d", "e\tf"), "a b \"\" \"c d\" \"e\tf\"");
    assert_line(LIST("a", "x\\y\\", "x y\\"), "a x\\y\\ \"x y\\\\\"");
    assert_line(LIST("a", "\"", "\\\""), "a \"\\\"\" \"\\\\\\\"\"");
    assert_line(LIST("C:\\my apps\\a.exe", "%PATH%", "&"), "\"C:\\my apps\\a.exe\" %PATH% &");
}

/* The C runtime's rules, as Microsoft documents them, for an argument after the first. */
static char *split_next(const char **line)
{
    struct buf word = {0};
    bool quoted = false;
    while (**line && (quoted || !strchr(" \t", **line))) {
        size_t backslashes = strspn(*line, "\\");
        bool before_quote = (*line)[backslashes] == '"';
        buf_add(&word, *line, before_quote ? backslashes / 2 : backslashes);
        *line += backslashes;
        if (before_quote && backslashes % 2 == 0) {
            quoted = !quoted;
            ++*line;
        } else if (before_quote || backslashes == 0) {
            buf_add(&word, (*line)++, 1);
        }
    }
    *line += **line == ' ';
    return buf_release(&word);
}

static void any_arguments_split_back(void **state)
{
    uint64_t seed = 2;
    for (int round = 0; round < 5000; round++) {
        char words[2][8] = {""};
        for (size_t w = 0; w < 2; w++)
            for (uint32_t i = random_below(&seed, 8); i > 0; i--)
                words[w][i - 1] = "\\\\\"\" \tx"[random_below(&seed, 7)];
        struct error error;
        char *line = command_line_for_program(LIST("a", words[0], words[1]), &error);
        const char *rest = line + strlen("a ");
        assert_owned_text(split_next(&rest), words[0]);
        assert_owned_text(split_next(&rest), words[1]);
        assert_string_equal(rest, "");
        free(line);
    }
}

static void the_limit_counts_utf16_units(void **state)
{
    struct buf word = {0};
    while (word.length < strlen("日") * (COMMAND_LINE_MAX - strlen("a ")))
        buf_add_text(&word, "日");
    struct error error;
    char *line = command_line_for_program(LIST("a", word.data), &error);
    assert_non_null(line);
    free(line);
    assert_null(command_line_for_program(LIST("ab", word.data), &error));
    assert_non_null(strstr(error.text, "32767 characters"));
    assert_null(command_line_for_batch("a.bat", LIST("a", word.data), &error));
    buf_free(&word);
}

static void batch_files_get_no_shell_syntax(void **state)
{
    assert_true(is_batch_file("C:\\a.BAT") && is_batch_file("a.cmd") && is_batch_file("a.bat. ."));
    assert_false(is_batch_file("a.bat.exe") || is_batch_file("bat") || is_batch_file(""));
    struct error error;
    assert_owned_text(command_line_for_batch("C:\\R&D\\a.bat", LIST("a", "x", "k=v", ""), &error),
                      "cmd.exe /d /v:off /s /c \"\"C:\\R&D\\a.bat\" x \"k=v\" \"\"\"");
    for (const char *c = "\"%!^&|<>\r\n"; *c; c++) {
        char argument[] = {'x', *c, '\0'};
        assert_null(command_line_for_batch("a.bat", LIST("a", "fine", argument), &error));
        assert_non_null(strstr(error.text, "argument 2"));
    }
    assert_null(command_line_for_batch("C:\\%TEMP%\\a.bat", LIST("a"), &error));
    assert_null(command_line_for_program(LIST("a\" b"), &error));
}

/* `expected` has a bar for each NUL but the last. */
static void assert_block(char *const *variables, char *const *ours, const char *expected)
{
    uint16_t *block = environment_block(variables, ours);
    size_t at = 0;
    do
        block[at] = block[at] ? block[at] : '|';
    while (block[at++] != '|' || block[at] != 0);
    assert_owned_text(utf8_from(block), expected);
    free(block);
}

static void environments_are_sorted_and_unique(void **state)
{
    char *none[] = {NULL};
    assert_block(LIST("b=1", "A_B=2", "AB=3", "A=4", "A1=5"), none, "A=4|A1=5|AB=3|A_B=2|b=1|");
    assert_block(LIST("Path=a", "PATH=b", "path=c=日", "junk", ""), none, "path=c=日|");
    assert_block(none, none, "|");
}

static void environments_keep_what_windows_needs(void **state)
{
    char **ours = LIST("SYSTEMROOT=C:\\W", "=D:=D:\\d", "=C:=C:\\c", "SECRET=1", "SystemRootX=1");
    assert_block(LIST("A=1"), ours, "=C:=C:\\c|=D:=D:\\d|A=1|SYSTEMROOT=C:\\W|");
    assert_block(LIST("SystemRoot=x"), ours, "=C:=C:\\c|=D:=D:\\d|SystemRoot=x|");
}

static void assert_group(const char *cpus, uint16_t number, uint64_t mask)
{
    struct ranges set = {0};
    assert_true(ranges_parse(&set, cpus));
    struct cpu_group group = cpu_group_choose(&set);
    assert_int_equal(group.number, number);
    assert_int_equal(group.mask, mask);
    ranges_free(&set);
}

static void a_rank_gets_the_group_with_most_of_its_cpus(void **state)
{
    assert_int_equal(cpu_group_choose(NULL).mask, 0);
    assert_group("0,2-3", 0, 0xD);
    assert_group("191", 2, UINT64_C(1) << 63);
    assert_group("0-191", 0, UINT64_MAX);
    assert_group("48-95", 1, UINT32_MAX);
    assert_group("1,65,67,129", 1, 0xA);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_converts),
        cmocka_unit_test(bad_bytes_are_replaced),
        cmocka_unit_test(any_name_comes_back_unchanged),
        cmocka_unit_test(arguments_are_quoted),
        cmocka_unit_test(any_arguments_split_back),
        cmocka_unit_test(the_limit_counts_utf16_units),
        cmocka_unit_test(batch_files_get_no_shell_syntax),
        cmocka_unit_test(environments_are_sorted_and_unique),
        cmocka_unit_test(environments_keep_what_windows_needs),
        cmocka_unit_test(a_rank_gets_the_group_with_most_of_its_cpus),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
