/* The PMIx namespaces of worlds, which come back from ranks and from other launches. */
#include "proxy/pmix/namespace.h"

#include "test/unit/unit.h"

static void a_name_reads_back(void **state)
{
    struct namespace_name name = namespace_of("0123456789abcdef", UINT32_MAX - 1);
    assert_string_equal(name.text, "iolaus-0123456789abcdef@4294967294");
    struct namespace_parts parts;
    assert_true(namespace_parse(name.text, &parts));
    assert_string_equal(parts.job_id, "0123456789abcdef");
    assert_int_equal(parts.world, UINT32_MAX - 1);
}

static void other_names_are_refused(void **state)
{
    static const char *const names[] = {
        "",
        "prterun-vm-17@1",
        "iolaus-0123456789abcde@1",
        "iolaus-0123456789abcdef0@1",
        "iolaus-0123456789abcdef",
        "iolaus-0123456789abcdef@",
        "iolaus-0123456789abcdef@1x",
        "iolaus-0123456789abcdef@4294967296",
    };
    struct namespace_parts parts;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        assert_false(namespace_parse(names[i], &parts));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_reads_back),
        cmocka_unit_test(other_names_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
