#include "launcher/windows/command_line.h"

#include "lib/windows/utf16.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void add_repeated(struct buf *line, char c, size_t count)
{
    memset(buf_reserve(line, count), c, count);
    buf_commit(line, count);
}

static void add_argument(struct buf *line, const char *text)
{
    if (*text && !strpbrk(text, " \t\n\v\"")) {
        buf_add_text(line, text);
        return;
    }
    buf_add_text(line, "\"");
    for (;; text++) {
        /* Backslashes are special only before a quote: one of the text's, or the closing one. */
        size_t backslashes = strspn(text, "\\");
        text += backslashes;
        if (!*text || *text == '"')
            backslashes = 2 * backslashes + (*text == '"');
        add_repeated(line, '\\', backslashes);
        if (!*text)
            break;
        buf_add(line, text, 1);
    }
    buf_add_text(line, "\"");
}

/* Where backslashes mean nothing, and there is no way to write a quote. */
static void add_word(struct buf *line, const char *text, const char *separators)
{
    buf_printf(line, *text && !strpbrk(text, separators) ? "%s" : "\"%s\"", text);
}

static char *finish(struct buf *line, size_t limit, struct error *error)
{
    size_t units;
    free(utf16_from_bytes(line->data, line->length, &units));
    if (units <= limit)
        return buf_release(line);
    error_set(error,
              "its command line has %zu characters, and Windows allows %zu; "
              "pass the arguments in a file",
              units, limit);
    buf_free(line);
    return NULL;
}

char *command_line_for_program(char *const *argv, struct error *error)
{
    if (strchr(argv[0], '"')) {
        error_set(error, "a program's name cannot hold a double quote on Windows");
        return NULL;
    }
    struct buf line = {0};
    add_word(&line, argv[0], " \t");
    for (size_t i = 1; argv[i]; i++) {
        buf_add_text(&line, " ");
        add_argument(&line, argv[i]);
    }
    return finish(&line, COMMAND_LINE_MAX, error);
}

bool is_batch_file(const char *path)
{
    /* Windows ignores dots and spaces at the end of a name. */
    size_t length = strlen(path);
    while (length > 0 && (path[length - 1] == '.' || path[length - 1] == ' '))
        length--;
    return length >= 4 && (strncasecmp(path + length - 4, ".bat", 4) == 0 ||
                           strncasecmp(path + length - 4, ".cmd", 4) == 0);
}

static bool check_for_cmd(char *const *argv, struct error *error)
{
    for (size_t i = 1; argv[i]; i++)
        if (strpbrk(argv[i], "\"%!^&|<>\r\n"))
            return fail(error,
                        "argument %zu holds a line break or one of \" %% ! ^ & | < >, which cmd "
                        "would act on in a batch file; pass it in a variable",
                        i);
    return true;
}

char *command_line_for_batch(const char *script, char *const *argv, struct error *error)
{
    if (strpbrk(script, "\"%")) {
        error_set(error, "cmd cannot run a batch file with %% in its path; move or rename it");
        return NULL;
    }
    if (!check_for_cmd(argv, error))
        return NULL;
    /* /d: no AutoRun command. /s: the outer quotes go, and nothing else is touched. */
    struct buf line = {0};
    buf_printf(&line, "cmd.exe /d /v:off /s /c \"\"%s\"", script);
    for (size_t i = 1; argv[i]; i++) {
        buf_add_text(&line, " ");
        add_word(&line, argv[i], " \t\v\f,;=()");
    }
    buf_add_text(&line, "\"");
    return finish(&line, BATCH_LINE_MAX, error);
}
