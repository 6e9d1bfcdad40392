/* The syntax of PMI messages. Parsing rewrites a message where it lies, and allocates nothing.
 *
 *     a line (PMI-1):    cmd=put key=a value=b c\n
 *     a frame (PMI-2):   26    cmd=kvs-put;key=a;value=b;
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    PMI_LINE_MAX = 1 << 20, /* an argument of a spawn, of which Linux allows 128 KiB */
    PMI_LENGTH_WIDTH = 6,   /* of the decimal length before a frame */
    PMI_FRAME_MAX = 999999,
};

/* PMI-2 opens with a line each way. */
#define PMI2_INIT_REPLY "cmd=response_to_init rc=0 pmi_version=2 pmi_subversion=0\n"

enum pmi_extent_kind { PMI_PARTIAL, PMI_LINE, PMI_FRAME, PMI_LONG_LINE, PMI_BAD_LENGTH };

/* Where the first message of some bytes lies. */
struct pmi_extent {
    enum pmi_extent_kind kind;
    size_t start, length; /* of its text, without a line's newline or a frame's length */
    size_t end;           /* where the next message starts */
};

/* There is a byte at least. If they start a line, the first `searched` are known to hold no
 * newline, so that a line that trickles in is read once. */
struct pmi_extent pmi_find_message(const char *bytes, size_t length, size_t searched);
struct pmi_extent pmi_find_line(const char *bytes, size_t length, size_t searched);

/* `fields` holds keys and values in turn, each ending in a NUL. */
struct pmi_message {
    const char *command;
    const char *fields, *end;
};

/* Both return false unless the text is well formed and opens with `cmd`. The first also overwrites
 * the byte after the text, where the newline was. */
bool pmi_parse_line(char *text, size_t length, struct pmi_message *message);
/* With `doubled`, ";;" stands for a semicolon. Without, a piece with no "=" continues a value. */
bool pmi_parse_frame(char *text, size_t length, bool doubled, struct pmi_message *message);

/* Takes the first field off `rest`. False if there is none. */
bool pmi_next_field(struct pmi_message *rest, const char **key, const char **value);
const char *pmi_field(const struct pmi_message *message, const char *key); /* NULL if absent */
