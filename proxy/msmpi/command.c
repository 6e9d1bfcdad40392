#include "proxy/msmpi/command.h"

#include "lib/windows/utf16.h"

#include <string.h>

/* Offsets in a request. A context handle, which we have no use for, comes first. */
enum {
    AT_TYPE = 20,
    AT_CALLER = 30,
    AT_STORE = 32,
    AT_ARGUMENTS = 48,
    AT_ADDRESS = 52,
    AT_CODE = 52,
    AT_UNPADDED_CODE = 50,
    AFTER_CODE_IS_FATAL = 4,
    AT_MESSAGE_POINTER = 60,
    AT_MESSAGE_UNITS = 72,
    AT_MESSAGE = 76,
};

struct bytes {
    const uint8_t *data;
    size_t length;
    bool overrun;
};

static const uint8_t *field(struct bytes *in, size_t at, size_t size)
{
    static const uint8_t zeros[MSMPI_VALUE_SIZE];
    if (at + size <= in->length)
        return in->data + at;
    in->overrun = true;
    return zeros;
}

static uint16_t u16_at(struct bytes *in, size_t at)
{
    const uint8_t *bytes = field(in, at, 2);
    return (uint16_t)(bytes[0] | bytes[1] << 8);
}

static uint32_t u32_at(struct bytes *in, size_t at)
{
    return u16_at(in, at) | (uint32_t)u16_at(in, at + 2) << 16;
}

/* A field of fixed size, in which whatever follows the NUL is left over from the sender's heap. */
static bool text_at(struct bytes *in, size_t at, char *text, size_t size)
{
    const uint8_t *start = field(in, at, size), *end = memchr(start, '\0', size);
    if (end)
        memcpy(text, start, (size_t)(end - start) + 1);
    return end != NULL;
}

/* The library gives its own fatal errors the code 0, which would pass for success. */
static void decode_code(struct bytes *in, size_t at, struct msmpi_command *command)
{
    int32_t code = (int32_t)u32_at(in, at);
    command->is_fatal = u32_at(in, at + AFTER_CODE_IS_FATAL) != 0;
    command->code = code == 0 && command->is_fatal ? 1 : code;
}

static void decode_message(struct bytes *in, char *message)
{
    uint16_t units[(MSMPI_MESSAGE_MAX - 1) / 3]; /* a unit takes three bytes at most */
    size_t count = 0;
    uint32_t sent = u32_at(in, AT_MESSAGE_POINTER) ? u32_at(in, AT_MESSAGE_UNITS) : 0;
    while (count < sent && count < COUNT_OF(units) &&
           (units[count] = u16_at(in, AT_MESSAGE + 2 * count)) != 0)
        count++;
    struct buf text = {0};
    buf_add_utf16(&text, units, count);
    memcpy(message, buf_text(&text), text.length + 1);
    buf_free(&text);
}

static bool decode_arguments(struct bytes *in, bool unpadded, struct msmpi_command *command)
{
    switch (command->type) {
    case MSMPI_ABORT:
        command->rank = u16_at(in, AT_ARGUMENTS);
        decode_code(in, unpadded ? AT_UNPADDED_CODE : AT_CODE, command);
        decode_message(in, command->message);
        return true;
    case MSMPI_GET_ADDRESS:
        command->rank = u16_at(in, AT_ARGUMENTS);
        return true;
    case MSMPI_PUT_ADDRESS:
        command->rank = u16_at(in, AT_ARGUMENTS);
        return text_at(in, AT_ADDRESS, command->value, MSMPI_VALUE_SIZE);
    case MSMPI_GET:
        return text_at(in, AT_ARGUMENTS, command->key, MSMPI_KEY_SIZE);
    case MSMPI_PUT:
        return text_at(in, AT_ARGUMENTS, command->key, MSMPI_KEY_SIZE) &&
               text_at(in, AT_ARGUMENTS + MSMPI_KEY_SIZE, command->value, MSMPI_VALUE_SIZE);
    default:
        return command->type < MSMPI_TYPE_LIMIT;
    }
}

bool msmpi_decode(const void *bytes, size_t length, bool unpadded, struct msmpi_command *command)
{
    struct bytes in = {.data = bytes, .length = length};
    *command = (struct msmpi_command){0};
    command->type = u16_at(&in, AT_TYPE);
    command->caller = u16_at(&in, AT_CALLER);
    memcpy(&command->store, field(&in, AT_STORE, sizeof command->store), sizeof command->store);
    return decode_arguments(&in, unpadded, command) && !in.overrun;
}

static void add_u32(struct buf *out, uint32_t value)
{
    uint8_t bytes[] = {(uint8_t)value, (uint8_t)(value >> 8), (uint8_t)(value >> 16),
                       (uint8_t)(value >> 24)};
    buf_add(out, bytes, sizeof bytes);
}

void msmpi_encode_reply(struct buf *out, uint16_t type, uint32_t error, const char *value)
{
    add_u32(out, type);
    add_u32(out, 0); /* source and destination, which a rank does not read */
    add_u32(out, error);
    if (type != MSMPI_GET && type != MSMPI_GET_ADDRESS)
        return;
    char padded[MSMPI_VALUE_SIZE] = "";
    snprintf(padded, sizeof padded, "%s", value ? value : "");
    buf_add(out, padded, sizeof padded);
}

char *msmpi_guid_text(struct msmpi_guid guid)
{
    const uint8_t *b = guid.bytes; /* the first three fields are little-endian numbers */
    return xasprintf("%02x%02x%02x%02x-%02x%02x-%02x%02x-%02x%02x-%02x%02x%02x%02x%02x%02x", b[3],
                     b[2], b[1], b[0], b[5], b[4], b[7], b[6], b[8], b[9], b[10], b[11], b[12],
                     b[13], b[14], b[15]);
}
