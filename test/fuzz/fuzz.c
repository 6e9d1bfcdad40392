#include "test/fuzz/fuzz.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 8, MAX_ZEROS = 1024 };

unsigned refusals;

void invariant_broken(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: it is not true that %s\n", file, line, condition);
    abort();
}

bool accepted(bool ok)
{
    refusals += !ok;
    return ok;
}

bool accepted_or_explained(bool ok, struct error *error)
{
    INSIST(ok || error->text[0]);
    error->text[0] = '\0';
    return accepted(ok);
}

struct reader cut(struct reader *rest, char separator)
{
    const char *end = rest->left ? memchr(rest->at, separator, rest->left) : NULL;
    struct reader piece = {.at = rest->at, .left = end ? (size_t)(end - rest->at) : rest->left};
    rest->at += piece.left + (end != NULL);
    rest->left -= piece.left + (end != NULL);
    return piece;
}

bool is_word(struct reader bytes, const char *word)
{
    return bytes.left == strlen(word) && memcmp(bytes.at, word, bytes.left) == 0;
}

char *text_of(struct reader bytes)
{
    return xstrndup(bytes.at, strnlen(bytes.at, bytes.left));
}

void add_lines(struct strlist *list, struct reader bytes)
{
    while (bytes.left > 0)
        strlist_take(list, text_of(cut(&bytes, '\n')));
}

void run_named_parser(const struct parser *parsers, size_t count, const uint8_t *data, size_t size)
{
    struct reader input = {.at = (const char *)data, .left = size}, name = cut(&input, '\n');
    size_t i = 0;
    while (i < count && !is_word(name, parsers[i].name))
        i++;
    if (accepted(i < count))
        parsers[i].run(input);
}

static bool at_digit(const struct reader *in)
{
    return in->left > 0 && isdigit((unsigned char)*in->at);
}

static uint32_t take_number(struct reader *in)
{
    uint32_t number = 0;
    while (at_digit(in))
        number = number * 10 + (get_u8(in) - '0');
    return number;
}

static void add_field(struct buf *out, char mark, struct reader *in)
{
    static const char zeros[MAX_ZEROS];
    if (mark == '"') {
        char *text = text_of(cut(in, '"'));
        put_text(out, text);
        free(text);
    } else if (mark == '~') {
        put_text(out, NULL);
    } else if (mark == '\'') {
        put_u8(out, (uint8_t)take_number(in));
    } else if (mark == '_') {
        buf_add(out, zeros, take_number(in) % MAX_ZEROS);
    } else if (mark == '#') {
        cut(in, '\n');
    } else if (mark != ' ' && mark != '\n') {
        buf_add(out, &mark, 1);
    }
}

struct buf unspell(struct reader spelling)
{
    struct buf levels[MAX_DEPTH] = {0}, *out = levels;
    while (spelling.left > 0 || out > levels) {
        if (at_digit(&spelling)) {
            put_u32(out, take_number(&spelling));
            continue;
        }
        char mark = (char)(spelling.left > 0 ? get_u8(&spelling) : ')');
        if (mark == '(' && out < levels + MAX_DEPTH - 1) {
            out++;
        } else if (mark == ')' && out > levels) {
            put_bytes(out - 1, buf_text(out), out->length);
            buf_free(out--);
        } else {
            add_field(out, mark, &spelling);
        }
    }
    size_t length = out->length;
    return (struct buf){xrealloc(buf_release(out), length ? length : 1), length, length};
}
