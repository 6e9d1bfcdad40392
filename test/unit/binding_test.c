/* Binding on synthetic machines, and GPUs on lists of them. */
#include "pm/placement/binding.h"

#include "proxy/topology/discover.h"
#include "test/unit/unit.h"

#include <string.h>

#define TWO_SOCKETS "pack:2 [numa] l3:1 core:4 pu:2"

static struct topology synthetic(const char *description)
{
    struct topology topology = {0};
    struct error error;
    assert_int_equal(setenv("HWLOC_SYNTHETIC", description, 1), 0);
    assert_true(topology_discover(&topology, false, &error));
    assert_true(topology.is_imagined);
    return topology;
}

/* As if the job had been given only the CPUs below `limit`. */
static void cut_down(struct topology *topology, uint32_t limit)
{
    for (struct parts *parts = topology->parts; parts < topology->parts + PART_KINDS; parts++) {
        for (size_t i = parts->count; i-- > 0;) {
            ranges_subtract(&parts->items[i].cpus,
                            &(struct ranges){&(struct range){limit, UINT32_MAX}, 1});
            parts->count -= parts->items[i].cpus.count == 0;
        }
    }
}

static struct binding_settings options(const char *bind_to, const char *map_by)
{
    return (struct binding_settings){
        .bind_to = (char *)bind_to, .map_by = (char *)map_by, .gpus = NONE, .gpu_subdevices = NONE};
}

static char *show_cpus(const struct binding *binding)
{
    return binding->cpus.count ? ranges_format(&binding->cpus) : xstrdup("unbound");
}

static char *show_variables(const struct binding *binding)
{
    return strlist_join(&binding->variables, " ");
}

static char *show_memory(const struct binding *binding)
{
    static const char *const words[] = {"default", "local", "bind", "interleave"};
    char *nodes = ranges_format(&binding->memory_nodes);
    char *text = xasprintf("%s:%s", words[binding->memory], nodes);
    free(nodes);
    return text;
}

/* What each of `ranks` ranks gets, joined by "; ", or the error. */
static char *outcome(struct binding_settings settings, const struct topology *topology,
                     uint32_t ranks, char *const *environment,
                     char *(*show)(const struct binding *))
{
    struct error error;
    struct strlist shown = {0};
    struct binding_rule *rule = binding_rule_new(&settings, NULL, &error);
    bool ok = rule && binding_rule_fit(rule, topology, &error);
    for (uint32_t rank = 0; ok && rank < ranks; rank++) {
        struct binding binding;
        ok = binding_rule_apply(rule, rank, environment, &binding, &error);
        strlist_take(&shown, show(&binding));
        binding_free(&binding);
    }
    char *text = ok ? strlist_join(&shown, "; ") : xstrdup(error.text);
    strlist_free(&shown);
    binding_rule_free(rule);
    return text;
}

struct row {
    const char *bind_to, *map_by, *expected;
};

/* Frees the topology. */
static void check_rows(struct topology topology, uint32_t ranks, const struct row *row)
{
    for (; row->expected; row++)
        assert_owned_text(
            outcome(options(row->bind_to, row->map_by), &topology, ranks, NULL, show_cpus),
            row->expected);
    topology_free(&topology);
}

static void ranks_are_dealt_as_hydra_deals_them(void **state)
{
    static const struct row rows[] = {
        {"core", NULL, "0-1; 2-3; 4-5; 6-7; 8-9"},
        {"socket", NULL, "0-7; 8-15; 0-7; 8-15; 0-7"},
        {"core:3", NULL, "0-5; 6-11; 0-1,12-15; 2-7; 8-13"},
        {"user:0+2,4-7,3", NULL, "0,2; 4-7; 3; unbound; unbound"},
        {"user:1x2,15-99x2", NULL, "1; 1; 15; 15; unbound"},
        {"core:2", "socket", "0-3; 8-11; 4-7; 12-15; 0-3"},
        {"core", "socket", "0-1; 8-9; 2-3; 10-11; 4-5"},
        {"hwthread", "core", "0; 2; 4; 6; 8"},
        {"core", "core:2", "0-1; 4-5; 8-9; 12-13; 2-3"},
        {"socket", "core", "0-7; 0-7; 0-7; 0-7; 8-15"},
        {"core:3", "numa", "0-5; 8-13; 0-3,6-7; 8-11,14-15; 0-1,4-7"},
        {"l3cache", "die", "0-7; 8-15; 0-7; 8-15; 0-7"},
        {"machine", NULL, "0-15; 0-15; 0-15; 0-15; 0-15"},
        {"none", "socket", "unbound; unbound; unbound; unbound; unbound"},
        {0},
    };
    check_rows(synthetic(TWO_SOCKETS), 5, rows);
}

static void threads_follow_the_topology_and_rr_the_numbers(void **state)
{
    static const struct row rows[] = {
        {"hwthread", NULL, "0; 2; 1; 3; 0"}, {"rr", NULL, "0; 1; 2; 3; 0"}, {0}};
    check_rows(synthetic("core:2 pu:2(indexes=0,2,1,3)"), 5, rows);
}

static void a_second_kind_of_memory_is_no_domain(void **state)
{
    static const struct row rows[] = {{"numa", NULL, "0-1; 2-3; 0-1"}, {0}};
    check_rows(synthetic("[numa] pack:2 [numa] [numa] core:2 pu:1"), 3, rows);
}

static void cpus_go_past_one_processor_group(void **state)
{
    static const struct row rows[] = {{"core:2", "socket", "0-3; 64-67; 128-131; 4-7"}, {0}};
    check_rows(synthetic("pack:3 core:32 pu:2"), 4, rows);
}

static void an_uneven_grant_is_filled_before_any_core_is_shared(void **state)
{
    static const struct row rows[] = {
        {"core", "socket", "0; 4; 1; 2; 3; 0"},
        {"rr", NULL, "0; 1; 2; 3; 4; 0"},
        {"user:5-7", NULL,
         "cannot bind: user: names CPU 5-7, but the job has only 0-4 on this node"},
        {0},
    };
    struct topology topology = synthetic("pack:2 core:4 pu:1");
    cut_down(&topology, 5);
    check_rows(topology, 6, rows);
}

static void mistakes_are_named(void **state)
{
    static const struct row rows[] = {
        {"socket:3", NULL,
         "cannot bind: socket:3 is wider than the 2 that the job has on this node"},
        {"core", "l4cache", "cannot bind: this node has no l4cache; lstopo shows what it has"},
        {"ib0", NULL, "cannot bind: this node has no ib0; lstopo shows what it has"},
        {"core:0", NULL, "-bind-to 'core:0': the count after ':' must be 1 or more"},
        {"cores", NULL,
         "-bind-to 'cores': no such object; try hwthread, core, l3cache, numa, socket or gpu"},
        {"user:0,,1", NULL,
         "-bind-to 'user:0,,1': set 2 is bad; write CPU numbers below 65536, as in "
         "user:0+2,4-7,3x2"},
        {"pci:3b", NULL,
         "-bind-to 'pci:3b': write a bus id as lspci does, such as pci:0000:3b:00.0"},
        {"core", "gpu",
         "-map-by 'gpu': a binding to devices goes only with a mapping by the same devices"},
        {0},
    };
    check_rows(synthetic(TWO_SOCKETS), 1, rows);
}

static void memory_policies(void **state)
{
    static const char *const cases[][2] = {
        {"none", "default:"},
        {"firsttouch", "local:"},
        {"bind:1", "bind:1"},
        {"interleave:0,1", "interleave:0-1"},
        {"bind:1,7",
         "cannot bind: -membind names memory node 7, but the job has only 0-1 on this node"},
        {"nexttouch",
         "-membind 'nexttouch': neither Linux nor Windows has this policy; try firsttouch"},
    };
    struct topology topology = synthetic(TWO_SOCKETS);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct binding_settings settings = options("user:0", NULL);
        settings.membind = (char *)cases[i][0];
        assert_owned_text(outcome(settings, &topology, 1, NULL, show_memory), cases[i][1]);
    }
    topology_free(&topology);
}

#define CUDA "CUDA_VISIBLE_DEVICES="
#define HIP "HIP_VISIBLE_DEVICES="
#define ROCR "ROCR_VISIBLE_DEVICES="
#define ZE "ZE_AFFINITY_MASK="

static void gpus_are_shared_out(void **state)
{
    static const struct {
        uint32_t on_bus, each, tiles_each;
        enum gpu_vendor vendor;
        char *environment[3];
        const char *expected;
    } rows[] = {
        {3, NONE, NONE, GPU_NVIDIA, {0}, "; "},
        {3, 2, NONE, GPU_NVIDIA, {0}, CUDA "0,1; " CUDA "2"},
        {1, 1, NONE, GPU_AMD, {0}, HIP "0; " HIP "-1"},
        {2, 1, NONE, GPU_INTEL, {ZE}, ZE "0; " ZE "1"},
        {0, 2, NONE, GPU_INTEL, {0}, CUDA "0,1; " CUDA "2,3"},
        {3, 1, NONE, GPU_NVIDIA, {CUDA "2,GPU-8f"}, CUDA "2; " CUDA "GPU-8f"},
        {3, 1, NONE, GPU_NVIDIA, {CUDA}, CUDA "-1; " CUDA "-1"},
        {3, 1, NONE, GPU_NVIDIA, {CUDA "NoDevFiles"}, CUDA "-1; " CUDA "-1"},
        {3, 1, NONE, GPU_AMD, {ROCR "1,2"}, ROCR "1; " ROCR "2"},
        {3, 1, NONE, GPU_AMD, {ROCR "0,1,2", HIP "1,2"}, HIP "1; " HIP "2"},
        {3,
         1,
         NONE,
         GPU_AMD,
         {ROCR "1,2", CUDA "1,2"},
         CUDA "1 " ROCR "1 " HIP "0; " CUDA "2 " ROCR "2 " HIP "0"},
        {3, 0, NONE, GPU_AMD, {0}, CUDA "-1 " HIP "-1 " ZE "-1; " CUDA "-1 " HIP "-1 " ZE "-1"},
        {3, NONE, 3, GPU_INTEL, {0}, ZE "0.0,0.1,1.0; " ZE "1.1,2.0,2.1"},
        {3, NONE, 2, GPU_INTEL, {ZE "0.1,2"}, ZE "0.1,2.0; " ZE "2.1"},
        {3, 1, 1, GPU_INTEL, {0}, "give -gpus-per-proc or -gpu-subdevs-per-proc, not both"},
        {3, 1025, NONE, GPU_INTEL, {0}, "a rank may have 1024 GPUs at most, not 1025"},
    };
    struct part gpus[] = {{.tiles = 2}, {.tiles = 2}, {.tiles = 2}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct topology topology = {.parts[PART_GPU] = {gpus, rows[i].on_bus},
                                    .gpu_vendor = rows[i].vendor};
        struct binding_settings settings = {.gpus = rows[i].each,
                                            .gpu_subdevices = rows[i].tiles_each};
        assert_owned_text(outcome(settings, &topology, 2, rows[i].environment, show_variables),
                          rows[i].expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_are_dealt_as_hydra_deals_them),
        cmocka_unit_test(threads_follow_the_topology_and_rr_the_numbers),
        cmocka_unit_test(a_second_kind_of_memory_is_no_domain),
        cmocka_unit_test(cpus_go_past_one_processor_group),
        cmocka_unit_test(an_uneven_grant_is_filled_before_any_core_is_shared),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(memory_policies),
        cmocka_unit_test(gpus_are_shared_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
