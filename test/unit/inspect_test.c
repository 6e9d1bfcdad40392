/* How findings merge on their way through the tree, and how a report reads. */
#include "proxy/inspect/calltree.h"
#include "ui/iolaus/jobs.h"
#include "ui/iolaus/scheduler.h"

#include "test/unit/unit.h"

#include <string.h>

/* `path` names the calls from the outermost in, with spaces between. */
static void add_stack(struct findings *findings, uint32_t rank, const char *path, bool full)
{
    struct strlist names = {0};
    struct call calls[8];
    struct buf bytes = {0};
    strlist_split(&names, path, " ");
    for (size_t i = 0; i < names.count; i++)
        calls[names.count - 1 - i] = (struct call){.function = names.items[i]};
    put_calls(&bytes, calls, names.count, full);
    stacks_add(&findings->stacks, 0, rank, NULL, reader_of(&bytes));
    buf_free(&bytes);
    strlist_free(&names);
}

/* As over a link. Frees `from`. */
static void send_findings(struct findings *from, struct findings *to)
{
    struct buf bytes = {0};
    put_findings(&bytes, from);
    struct reader in = reader_of(&bytes);
    get_findings(&in, to);
    assert_true(reader_done(&in));
    buf_free(&bytes);
    findings_free(from);
}

/* Of a job with two ranks on each node. Frees the findings. */
static void encode_report(struct findings *findings, uint32_t nodes, struct buf *bytes)
{
    struct section section = {.count = 2 * nodes, .argv = {(char *[]){"app", NULL}, 1}};
    struct world world = {.name = "w", .sections = &section, .section_count = 1};
    struct rankmap map = {0};
    rankmap_add(&map, 0, nodes, 2);
    layout_extend(&world.layout, &map, 0, 2 * nodes);
    put_identity(bytes, &(struct identity){.id = "0123456789abcdef", .mpiexec_host = "head"});
    put_u32(bytes, 1);
    put_world(bytes, &world);
    put_findings(bytes, findings);
    layout_free(&world.layout);
    rankmap_free(&map);
    findings_free(findings);
}

static struct report report_of(struct findings *findings, uint32_t nodes)
{
    struct buf bytes = {0};
    struct report report = {0};
    encode_report(findings, nodes, &bytes);
    struct reader in = reader_of(&bytes);
    get_report(&in, &report);
    assert_true(reader_done(&in));
    buf_free(&bytes);
    return report;
}

static char *drawing_of(struct findings *findings, uint32_t nodes)
{
    struct report report = report_of(findings, nodes);
    struct buf text = {0};
    calltree_draw(&report, &text);
    report_free(&report);
    return buf_release(&text);
}

static void the_tree_forks_where_ranks_part_and_marks_the_odd_one(void **state)
{
    struct findings findings = {0};
    findings_add_node(&findings, 1, true, "n\x1b", NULL);
    add_stack(&findings, 3, "_start main solve MPI_Recv poll", false);
    add_stack(&findings, 0, "_start main solve MPI_Barrier poll", false);
    add_stack(&findings, 1, "_start main solve MPI_Barrier progress", false);
    add_stack(&findings, 4, "_start main solve MPI_Barrier", false);
    stacks_add(&findings.stacks, 0, 2, "exited", (struct reader){0});
    stacks_add(&findings.stacks, 0, 5, "exited", (struct reader){0});
    assert_owned_text(drawing_of(&findings, 3), "ranks 0-1,3-4 (4)\n"
                                                "  main\n"
                                                "  solve\n"
                                                "  |- ranks 0-1,4 (3)\n"
                                                "  |    MPI_Barrier\n"
                                                "  `- rank 3 on n\\x1b   <== odd one out\n"
                                                "       MPI_Recv\n"
                                                "ranks 2,5 (2): no stack: exited\n");
}

static void full_stacks_keep_every_call_and_an_even_split_has_no_odd_one(void **state)
{
    struct findings findings = {0};
    add_stack(&findings, 0, "_start main MPI_Barrier poll", true);
    add_stack(&findings, 1, "_start main MPI_Barrier", true);
    assert_owned_text(drawing_of(&findings, 1), "ranks 0-1 (2)\n"
                                                "  _start\n"
                                                "  main\n"
                                                "  MPI_Barrier\n"
                                                "  `- rank 0\n"
                                                "       poll\n");
}

static void the_shape_of_the_tree_of_proxies_does_not_matter(void **state)
{
    enum { NODES = 200 };
    static const char *const paths[] = {"main a", "main a b", "main b", "main ab", "other"};
    uint64_t seed = 7;
    struct findings flat = {0}, *nodes = xcalloc(NODES, sizeof *nodes);
    for (uint32_t rank = 0; rank < 2 * NODES; rank++) {
        const char *path = paths[random_below(&seed, COUNT_OF(paths))];
        add_stack(&flat, rank, path, true);
        add_stack(&nodes[rank / 2], rank, path, true);
        nodes[rank / 2].signalled++;
    }
    for (uint32_t node = NODES - 1; node > 0; node--)
        send_findings(&nodes[node], &nodes[random_below(&seed, node)]);
    assert_int_equal(nodes[0].stacks.count, COUNT_OF(paths));
    assert_int_equal(nodes[0].signalled, 2 * NODES);
    char *expected = drawing_of(&flat, NODES);
    assert_owned_text(drawing_of(&nodes[0], NODES), expected);
    free(expected);
    free(nodes);
}

static void a_node_that_only_the_root_names_is_silent(void **state)
{
    struct findings findings = {0};
    findings_add_node(&findings, 1, true, "n2", "4");
    findings_add_node(&findings, 0, false, "n1", NULL);
    findings_add_node(&findings, 1, false, "n2", NULL);
    findings_add_node(&findings, 2, false, "n3", NULL);
    findings_add_node(&findings, 0, true, "n1", "4");
    struct report report = report_of(&findings, 4);
    assert_string_equal(report_node(&report, 0)->slurm_step, "4");
    assert_string_equal(report_node(&report, 1)->slurm_step, "4");
    assert_string_equal(report_host(&report, 0, 5), "n3");
    assert_owned_text(report_describe_silence(&report),
                      "n3 (ranks 4-5), node 3 (ranks 6-7) did not answer");
    report_free(&report);
}

static void a_report_that_is_cut_short_is_refused(void **state)
{
    struct findings findings = {0};
    struct buf bytes = {0};
    findings_add_node(&findings, 0, true, "n1", NULL);
    ARRAY_APPEND(findings.ranks, findings.rank_count)->pid = 7;
    add_stack(&findings, 0, "main a", true);
    encode_report(&findings, 1, &bytes);
    for (size_t length = 0; length <= bytes.length; length++) {
        struct reader in = {.at = bytes.data, .left = length};
        struct report report = {0};
        get_report(&in, &report);
        assert_int_equal(reader_done(&in), length == bytes.length);
        report_free(&report);
    }
    buf_free(&bytes);
}

static void a_job_has_many_names(void **state)
{
    const struct identity job = {.id = "4217c0ffee000000",
                                 .mpiexec_pid = 900,
                                 .slurm_job = "18",
                                 .slurm_step = "2",
                                 .slurm_array_task = "17_3",
                                 .pbs_job = "55[1].server.site"};
    static const char *const whole[] = {
        "4217c0ffee000000", "900", "18", "18.2", "17_3", "17_3.2", "55[1]", "55[1].server",
        "55[1].server.site"};
    static const char *const wrong[] = {"", "421", "90", "1", "18.", "18.1", "17", "55", "55[1].s"};
    for (size_t i = 0; i < COUNT_OF(whole); i++)
        assert_int_equal(job_match(&job, whole[i]), MATCH_WHOLE);
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_int_equal(job_match(&job, wrong[i]), MATCH_NONE);
    assert_int_equal(job_match(&job, "4217"), MATCH_PREFIX);
}

static void qstat_gives_the_first_host(void **state)
{
    assert_owned_text(pbs_first_host("Job Id: 1.s\n    exec_host = n1/0*2+n2/0\n"), "n1");
    assert_owned_text(pbs_first_host("    exec_host = very-lo\n\tng.site/0\n"), "very-long.site");
    assert_null(pbs_first_host("Job Id: 1.s\n    job_state = Q\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tree_forks_where_ranks_part_and_marks_the_odd_one),
        cmocka_unit_test(full_stacks_keep_every_call_and_an_even_split_has_no_odd_one),
        cmocka_unit_test(the_shape_of_the_tree_of_proxies_does_not_matter),
        cmocka_unit_test(a_node_that_only_the_root_names_is_silent),
        cmocka_unit_test(a_report_that_is_cut_short_is_refused),
        cmocka_unit_test(a_job_has_many_names),
        cmocka_unit_test(qstat_gives_the_first_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
