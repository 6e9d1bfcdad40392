/* The requests of msmpi.dll, spelled out, and the replies to them. */
#include "test/fuzz/fuzz.h"

#include "proxy/msmpi/command.h"

#include <stdlib.h>
#include <string.h>

static bool decode(const struct buf *request, bool unpadded)
{
    struct msmpi_command command;
    if (!msmpi_decode(request->data, request->length, unpadded, &command))
        return false;
    INSIST(command.type < MSMPI_TYPE_LIMIT);
    INSIST(memchr(command.key, '\0', sizeof command.key));
    INSIST(memchr(command.value, '\0', sizeof command.value));
    INSIST(memchr(command.message, '\0', sizeof command.message));
    free(msmpi_guid_text(command.store));

    struct buf reply = {0};
    msmpi_encode_reply(&reply, command.type, 0, command.value);
    INSIST(reply.length == 12 || reply.length == 12 + MSMPI_VALUE_SIZE);
    buf_free(&reply);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf request = unspell((struct reader){.at = (const char *)data, .left = size});
    INSIST(accepted(decode(&request, false)) == decode(&request, true));
    buf_free(&request);
    return 0;
}
