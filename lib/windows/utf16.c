#include "lib/windows/utf16.h"

#include <stdbool.h>
#include <string.h>

enum {
    HIGH_SURROGATE = 0xD800,
    LOW_SURROGATE = 0xDC00,
    REPLACEMENT = 0xFFFD,
    FIRST_PAIRED = 0x10000,
    LAST_CHARACTER = 0x10FFFF,
};

/* By the count of bytes that follow the first: its marker bits, and the least value allowed. */
static const struct {
    uint8_t marker, mask;
    uint32_t least;
} forms[] = {{0x00, 0x80, 0}, {0xC0, 0xE0, 0x80}, {0xE0, 0xF0, 0x800}, {0xF0, 0xF8, FIRST_PAIRED}};

/* Returns how many bytes the character took. */
static size_t decode(const uint8_t *bytes, size_t length, uint32_t *character)
{
    size_t more = 0;
    while (more < COUNT_OF(forms) && (bytes[0] & forms[more].mask) != forms[more].marker)
        more++;
    *character = REPLACEMENT;
    if (more == COUNT_OF(forms) || more >= length)
        return 1;
    uint32_t value = bytes[0] & (uint8_t)~forms[more].mask;
    for (size_t i = 1; i <= more; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 1;
        value = value << 6 | (bytes[i] & 0x3F);
    }
    if (value < forms[more].least || value > LAST_CHARACTER)
        return 1;
    *character = value;
    return more + 1;
}

static void encode(struct buf *out, uint32_t character)
{
    size_t more = COUNT_OF(forms) - 1;
    while (character < forms[more].least)
        more--;
    uint8_t bytes[COUNT_OF(forms)];
    for (size_t i = more; i > 0; i--, character >>= 6)
        bytes[i] = 0x80 | (character & 0x3F);
    bytes[0] = (uint8_t)(forms[more].marker | character);
    buf_add(out, bytes, more + 1);
}

uint16_t *utf16_from_bytes(const char *bytes, size_t length, size_t *units)
{
    uint16_t *text = xcalloc(length + 1, sizeof *text);
    size_t count = 0;
    for (size_t at = 0; at < length;) {
        uint32_t character;
        at += decode((const uint8_t *)bytes + at, length - at, &character);
        if (character >= FIRST_PAIRED) {
            text[count++] = (uint16_t)(HIGH_SURROGATE + ((character - FIRST_PAIRED) >> 10));
            character = LOW_SURROGATE + (character & 0x3FF);
        }
        text[count++] = (uint16_t)character;
    }
    if (units)
        *units = count;
    return text;
}

uint16_t *utf16_from(const char *text)
{
    return utf16_from_bytes(text, strlen(text), NULL);
}

static bool is_pair(const uint16_t *units, size_t count)
{
    return count >= 2 && (units[0] & 0xFC00) == HIGH_SURROGATE &&
           (units[1] & 0xFC00) == LOW_SURROGATE;
}

void buf_add_utf16(struct buf *out, const uint16_t *units, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t character = units[i];
        if (is_pair(units + i, count - i))
            character = FIRST_PAIRED + ((character & 0x3FF) << 10 | (units[++i] & 0x3FF));
        encode(out, character);
    }
}

char *utf8_from(const uint16_t *text)
{
    size_t count = 0;
    while (text[count])
        count++;
    struct buf out = {0};
    buf_add_utf16(&out, text, count);
    return buf_release(&out);
}
