/* MS-MPI's commands, in the layout of Windows' RPC and of Wine's. */
#include "proxy/msmpi/command.h"
#include "test/unit/unit.h"

#include <string.h>

/* What no field covers is junk, as in a real request. */
struct request_bytes {
    uint8_t data[8192];
};

static void put_at(struct request_bytes *request, size_t at, uint32_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        request->data[at + i] = (uint8_t)(value >> 8 * i);
}

static struct request_bytes request_of(uint16_t type)
{
    struct request_bytes request;
    memset(&request, 0xAA, sizeof request);
    put_at(&request, 20, type, 2);
    put_at(&request, 30, 0x0102, 2);
    for (uint32_t i = 0; i < 16; i++)
        put_at(&request, 32 + i, i, 1);
    return request;
}

static void a_command_names_its_caller_and_store(void **state)
{
    struct request_bytes request = request_of(MSMPI_BARRIER);
    struct msmpi_command command;
    assert_true(msmpi_decode(&request, 48, false, &command));
    assert_int_equal(command.type, MSMPI_BARRIER);
    assert_int_equal(command.caller, 0x0102);
    assert_owned_text(msmpi_guid_text(command.store), "03020100-0504-0706-0809-0a0b0c0d0e0f");
    assert_false(msmpi_decode(&request, 47, false, &command));
    request = request_of(MSMPI_TYPE_LIMIT);
    assert_false(msmpi_decode(&request, sizeof request, false, &command));
}

static void texts_must_end_within_their_fields(void **state)
{
    struct request_bytes request = request_of(MSMPI_PUT);
    struct msmpi_command command;
    memcpy(request.data + 48, "key", 4);
    assert_false(msmpi_decode(&request, sizeof request, false, &command));
    memcpy(request.data + 80, "value", 6);
    assert_false(msmpi_decode(&request, 80 + 511, false, &command));
    assert_true(msmpi_decode(&request, 80 + 512, false, &command));
    assert_string_equal(command.key, "key");
    assert_string_equal(command.value, "value");

    request = request_of(MSMPI_PUT_ADDRESS);
    put_at(&request, 48, 300, 2);
    memcpy(request.data + 52, "port=1", 7);
    assert_true(msmpi_decode(&request, 52 + 512, false, &command));
    assert_int_equal(command.rank, 300);
    assert_string_equal(command.value, "port=1");
}

static void an_abort_has_its_code_in_either_layout(void **state)
{
    for (int unpadded = 0; unpadded <= 1; unpadded++) {
        struct request_bytes request = request_of(MSMPI_ABORT);
        put_at(&request, 48, 3, 2);
        put_at(&request, unpadded ? 50 : 52, (uint32_t)-70000, 4);
        put_at(&request, 72, 3, 4);
        memcpy(request.data + 76, "a\0\xe5\x65\0", 6);
        struct msmpi_command command;
        assert_true(msmpi_decode(&request, 82, unpadded, &command));
        assert_int_equal(command.rank, 3);
        assert_int_equal(command.code, -70000);
        assert_string_equal(command.message, "a日");
        assert_false(msmpi_decode(&request, 79, unpadded, &command));
    }
}

static void a_fatal_error_is_no_success(void **state)
{
    for (int i = 0; i < 4; i++) {
        bool unpadded = i / 2, is_fatal = i % 2;
        struct request_bytes request = request_of(MSMPI_ABORT);
        put_at(&request, unpadded ? 50 : 52, 0, 4);
        put_at(&request, unpadded ? 54 : 56, is_fatal, 4);
        struct msmpi_command command;
        assert_true(msmpi_decode(&request, sizeof request, unpadded, &command));
        assert_int_equal(command.code, is_fatal);
        assert_int_equal(command.is_fatal, is_fatal);
    }
}

static void a_long_message_is_cut(void **state)
{
    struct request_bytes request = request_of(MSMPI_ABORT);
    struct msmpi_command command;
    assert_true(msmpi_decode(&request, sizeof request, false, &command));
    assert_int_equal(strlen(command.message), MSMPI_MESSAGE_MAX - 1);
}

static void only_a_get_is_answered_with_a_value(void **state)
{
    struct buf reply = {0};
    msmpi_encode_reply(&reply, MSMPI_INIT, 0x0150, NULL);
    assert_int_equal(reply.length, 12);
    assert_memory_equal(reply.data, "\x0e\0\0\0\0\0\0\0\x50\x01\0\0", 12);
    buf_free(&reply);
    msmpi_encode_reply(&reply, MSMPI_GET_ADDRESS, 0, "here");
    assert_int_equal(reply.length, 12 + MSMPI_VALUE_SIZE);
    assert_string_equal(reply.data + 12, "here");
    buf_free(&reply);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_command_names_its_caller_and_store),
        cmocka_unit_test(texts_must_end_within_their_fields),
        cmocka_unit_test(an_abort_has_its_code_in_either_layout),
        cmocka_unit_test(a_fatal_error_is_no_success),
        cmocka_unit_test(a_long_message_is_cut),
        cmocka_unit_test(only_a_get_is_answered_with_a_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
