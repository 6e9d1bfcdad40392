#include "launcher/windows/environment_block.h"

#include "lib/windows/utf16.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct entry {
    const char *text;
    size_t order;
};

/* A name may start with `=`: "=C:" is the current directory of that drive. */
static bool is_entry(const char *text)
{
    return *text && strchr(text + 1, '=');
}

/* Capitals, not small letters: that decides where `_` sorts. The end of a name comes first. */
static int folded(const char *entry, size_t at)
{
    unsigned char c = (unsigned char)entry[at];
    if (c == '=' && at > 0)
        return 0;
    return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c;
}

static int compare_names(const char *a, const char *b)
{
    size_t at = 0;
    while (folded(a, at) && folded(a, at) == folded(b, at))
        at++;
    return folded(a, at) - folded(b, at);
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    int by_name = compare_names(a->text, b->text);
    return by_name ? by_name : (a->order > b->order) - (a->order < b->order);
}

/* Winsock and RPC, and so every MPI, find their own DLLs through these. */
static bool is_essential(const char *entry)
{
    return entry[0] == '=' || compare_names(entry, "SystemRoot=") == 0 ||
           compare_names(entry, "SystemDrive=") == 0;
}

uint16_t *environment_block(char *const *variables, char *const *ours)
{
    struct entry *entries = NULL;
    size_t count = 0, order = 0;
    for (; *ours; ours++)
        if (is_entry(*ours) && is_essential(*ours))
            *ARRAY_APPEND(entries, count) = (struct entry){*ours, order++};
    for (; *variables; variables++)
        if (is_entry(*variables))
            *ARRAY_APPEND(entries, count) = (struct entry){*variables, order++};
    if (count > 0)
        qsort(entries, count, sizeof *entries, compare_entries);

    struct buf text = {0};
    for (size_t i = 0; i < count; i++)
        if (i + 1 == count || compare_names(entries[i].text, entries[i + 1].text) != 0)
            buf_add(&text, entries[i].text, strlen(entries[i].text) + 1);
    if (count == 0)
        buf_add(&text, "", 1);
    uint16_t *block = utf16_from_bytes(text.data, text.length, NULL);
    buf_free(&text);
    free(entries);
    return block;
}
