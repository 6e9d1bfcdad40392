/* Both ends of the output benchmarks.
 *
 *   lines write COUNT              writes lines of 100 bytes, each a stamp of this process 9 times
 *   lines drain                    reads to the end, and prints the number of bytes
 *   lines audit plain|labelled     the same, and then the number of torn lines */
#include "bench/workload.h"

#include <ctype.h>
#include <string.h>

enum { STAMP = 11, LINE = 9 * STAMP + 1, BATCH = 65536 / LINE };

static void write_lines(long count)
{
    static char batch[BATCH][LINE];
    char stamp[STAMP];
    for (int i = 0, rest = getpid(); i < STAMP; i++, rest /= 26)
        stamp[i] = (char)('A' + rest % 26);
    for (int line = 0; line < BATCH; line++) {
        for (int i = 0; i < LINE - 1; i++)
            batch[line][i] = stamp[i % STAMP];
        batch[line][LINE - 1] = '\n';
    }
    for (; count > 0; count -= BATCH)
        write_all(STDOUT_FILENO, (char *)batch, (size_t)(count < BATCH ? count : BATCH) * LINE);
}

static void drain(void)
{
    static char bytes[1 << 20];
    long total = 0;
    for (ssize_t got; (got = read(STDIN_FILENO, bytes, sizeof bytes)) != 0; total += got)
        require(got > 0, "cannot read");
    printf("%ld\n", total);
}

/* Every launcher's label is one word and a space. */
static bool is_label(const char *text, size_t size)
{
    return size > 1 && !isupper((unsigned char)*text) && memchr(text, ' ', size) == text + size - 1;
}

static bool is_whole(const char *line, size_t size, bool labelled)
{
    if (size < LINE || line[size - 1] != '\n')
        return false;
    const char *text = line + size - LINE;
    return (labelled ? is_label(line, size - LINE) : text == line) &&
           memcmp(text, text + STAMP, LINE - 1 - STAMP) == 0;
}

static void audit(bool labelled)
{
    static char buffer[1 << 16];
    char *line = NULL;
    size_t room = 0;
    long total = 0, torn = 0;
    setvbuf(stdin, buffer, _IOFBF, sizeof buffer);
    for (ssize_t size; (size = getline(&line, &room, stdin)) > 0; total += size)
        torn += !is_whole(line, (size_t)size, labelled);
    require(!ferror(stdin), "cannot read");
    free(line);
    printf("%ld %ld\n", total, torn);
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "write") == 0)
        write_lines(count_in(argv[2], "COUNT must be a number"));
    else if (argc == 2 && strcmp(argv[1], "drain") == 0)
        drain();
    else if (argc == 3 && strcmp(argv[1], "audit") == 0)
        audit(strcmp(argv[2], "labelled") == 0);
    else
        require(false, "usage: lines write COUNT | drain | audit plain|labelled");
    return 0;
}
