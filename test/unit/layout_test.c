/* Rank maps and layouts, mostly against a plain array of each rank's node. */
#include "pm/placement/layout.h"

#include "pm/bounds.h"
#include "test/unit/unit.h"

#include <string.h>

enum { NODES = 6, MOST_RANKS = 400 };

static struct rankmap parsed(const char *text)
{
    struct rankmap map = {0};
    struct error error;
    assert_true(rankmap_parse(&map, text, MAX_NODES, &error));
    return map;
}

static struct layout laid_out(const char *map_text, uint32_t ranks)
{
    struct rankmap map = parsed(map_text);
    struct layout layout = {0};
    layout_extend(&layout, &map, 0, ranks);
    rankmap_free(&map);
    return layout;
}

/* A letter for each rank's node. Frees the layout. */
static char *letters(struct layout layout)
{
    struct buf text = {0};
    for (uint32_t rank = 0; rank < layout.size; rank++)
        buf_printf(&text, "%c", 'A' + layout_node_of(&layout, rank));
    layout_free(&layout);
    return buf_release(&text);
}

static char *mapping(struct layout layout)
{
    char *text = layout_process_mapping(&layout);
    layout_free(&layout);
    return text;
}

static void maps_repeat(void **state)
{
    assert_owned_text(letters(laid_out("0,1,1", 7)), "ABBABBA");
    assert_owned_text(letters(laid_out("(vector,(0,2,2))", 6)), "AABBAA");
    assert_owned_text(letters(laid_out("[0,1]x2,1", 6)), "ABABBA");
    assert_owned_text(letters(laid_out("(vector, [[2]x2, (0,2,1)]x2 )", 9)), "CCABCCABC");
}

static void bad_maps(void **state)
{
    static const char *const cases[][2] = {
        {"", "expected a host's index at character 1"},
        {"0,2", "there is no host 2: the job has 2, counted from 0"},
        {"(1,4294967295,1)", "there is no host 4294967295"},
        {"(0,2,0)", "expected a count above 0 at character 6"},
        {"[0,1]", "expected 'x' at character 6"},
        {"0 1", "expected ',' at character 3"},
        {"[[0]x65536]x65536", "the map places more than 16777216 ranks"},
        {"[0,1]x8000000", "the map has more than 1048576 blocks"},
        {"[[[[[[[[[[[[[[[[[[0", "brackets may nest 16 deep at most"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rankmap map = {0};
        struct error error;
        assert_false(rankmap_parse(&map, cases[i][0], 2, &error));
        error.text[strlen(cases[i][1])] = '\0';
        assert_string_equal(error.text, cases[i][1]);
        rankmap_free(&map);
    }
}

/* Places a few more ranks by a random map, and writes their nodes in `nodes` too. */
static void extend_at_random(struct layout *layout, uint32_t *nodes, uint64_t *seed)
{
    struct rankmap map = {0};
    uint32_t round[4 * NODES * 3], period = 0;
    for (uint32_t blocks = 1 + random_below(seed, 4); blocks > 0; blocks--) {
        uint32_t first = random_below(seed, NODES), count = 1 + random_below(seed, NODES - first);
        uint32_t each = 1 + random_below(seed, 3);
        rankmap_add(&map, first, count, each);
        for (uint32_t i = 0; i < count * each; i++)
            round[period++] = first + i / each;
    }
    uint32_t skip = random_below(seed, 100), count = 1 + random_below(seed, MOST_RANKS / 4);
    for (uint32_t i = 0, at = 0; i < skip + count; i++, at = at + 1 < period ? at + 1 : 0)
        if (i >= skip)
            nodes[layout->size + i - skip] = round[at];
    layout_extend(layout, &map, skip, count);
    rankmap_free(&map);
}

static void check_queries(const struct layout *layout, const uint32_t *nodes, uint32_t subset)
{
    struct ranges used = {0}, chosen = {0};
    layout_nodes(layout, &used);
    uint32_t on_chosen = 0;
    for (uint32_t node = 0; node < NODES; node++) {
        struct ranges ranks = {0};
        layout_ranks_on(layout, node, &ranks);
        for (uint32_t rank = 0; rank < layout->size; rank++) {
            assert_int_equal(layout_node_of(layout, rank), nodes[rank]);
            assert_int_equal(ranges_contain(&ranks, rank), nodes[rank] == node);
        }
        assert_int_equal(ranges_contain(&used, node), ranks.count > 0);
        if (subset >> node & 1) {
            ranges_add(&chosen, node, node + 1);
            on_chosen += ranges_size(&ranks);
        }
        ranges_free(&ranks);
    }
    assert_int_equal(layout_count_on(layout, &chosen), on_chosen);
    ranges_free(&chosen);
    ranges_free(&used);
}

static void check_mapping(const struct layout *layout, const uint32_t *nodes)
{
    char *text = layout_process_mapping(layout);
    if (!text)
        return;
    struct rankmap map = parsed(text);
    assert_int_equal(map.period, layout->size);
    uint32_t numbers[NODES] = {0}, used = 0;
    for (uint32_t rank = 0; rank < layout->size; rank++) {
        if (numbers[nodes[rank]] == 0)
            numbers[nodes[rank]] = ++used;
        assert_int_equal(rankmap_node_at(&map, rank), numbers[nodes[rank]] - 1);
    }
    rankmap_free(&map);
    free(text);
}

static void random_layouts_match_an_array(void **state)
{
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        struct layout layout = {0}, copy = {0};
        uint32_t nodes[MOST_RANKS] = {0};
        for (uint32_t sections = 1 + random_below(&seed, 4); sections > 0; sections--)
            extend_at_random(&layout, nodes, &seed);
        struct buf bytes = {0};
        put_layout(&bytes, &layout);
        struct reader in = reader_of(&bytes);
        get_layout(&in, &copy);
        assert_true(reader_done(&in));
        assert_int_equal(copy.size, layout.size);
        check_queries(&copy, nodes, random_below(&seed, 1 << NODES));
        check_mapping(&layout, nodes);
        buf_free(&bytes);
        layout_free(&copy);
        layout_free(&layout);
    }
}

static void damaged_layouts_are_bad_or_sound(void **state)
{
    uint64_t seed = 2;
    struct layout layout = laid_out("(0,3,2),5,1", 30);
    for (int round = 0; round < 3000; round++) {
        struct buf bytes = {0};
        put_layout(&bytes, &layout);
        for (int i = 0; i < 2; i++)
            bytes.data[random_below(&seed, (uint32_t)bytes.length)] =
                (char)random_below(&seed, 256);
        struct reader in = reader_of(&bytes);
        struct layout damaged = {0};
        get_layout(&in, &damaged);
        struct ranges all = {&(struct range){0, MAX_NODES}, 1};
        assert_in_range(damaged.size, 0, MAX_RANKS);
        assert_int_equal(layout_count_on(&damaged, &all), damaged.size);
        if (damaged.size > 0)
            assert_in_range(layout_node_of(&damaged, damaged.size - 1), 0, MAX_NODES - 1);
        layout_free(&damaged);
        buf_free(&bytes);
    }
    layout_free(&layout);
}

static void a_million_ranks_are_one_block(void **state)
{
    struct layout layout = laid_out("(0,16384,64)", 1 << 20);
    struct buf bytes = {0};
    put_layout(&bytes, &layout);
    assert_int_equal(bytes.length, 24);
    assert_owned_text(mapping(layout), "(vector,(0,16384,64))");
    buf_free(&bytes);
}

static void mappings_cover_every_rank_or_are_withheld(void **state)
{
    assert_owned_text(mapping(laid_out("0", 5000)), "(vector,(0,1,5000))");
    assert_owned_text(mapping(laid_out("0,1", 4)), "(vector,(0,2,1),(0,2,1))");
    assert_owned_text(mapping(laid_out("(0,2,3)", 4)), "(vector,(0,1,3),(1,1,1))");
    assert_owned_text(mapping(laid_out("9,9,4,4", 4)), "(vector,(0,2,2))");
    char *longest = mapping(laid_out("0,1", 2 * 83));
    assert_int_equal(strlen(longest), 672);
    free(longest);
    assert_null(mapping(laid_out("0,1", 2 * 84)));
}

static char *spawned(const char *map_text, uint32_t *load, uint32_t count)
{
    struct rankmap map = parsed(map_text);
    struct layout layout = {0};
    layout_extend_free(&layout, &map, load, count);
    rankmap_free(&map);
    return letters(layout);
}

static void spawns_take_free_slots_first(void **state)
{
    uint32_t load[] = {1, 0, 9};
    assert_owned_text(spawned("(0,2,2)", load, 2), "AB");
    assert_owned_text(spawned("(0,2,2)", load, 2), "BA");
    assert_owned_text(spawned("(0,2,2)", load, 8), "ABBAABBA");
    assert_memory_equal(load, ((uint32_t[]){7, 6, 9}), sizeof load);
    assert_owned_text(spawned("2", load, 2), "CC");
}

static void a_node_has_a_limit(void **state)
{
    struct error error;
    struct layout full = laid_out("0,1", 2 * MAX_LOCAL_RANKS);
    struct layout over = laid_out("0,1", 2 * MAX_LOCAL_RANKS + 1);
    assert_true(layout_check(&full, &error));
    assert_false(layout_check(&over, &error));
    assert_string_equal(error.text,
                        "one host would run 65537 ranks, and the limit is 65536; give more hosts");
    layout_free(&over);
    layout_free(&full);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(maps_repeat),
        cmocka_unit_test(bad_maps),
        cmocka_unit_test(random_layouts_match_an_array),
        cmocka_unit_test(damaged_layouts_are_bad_or_sound),
        cmocka_unit_test(a_million_ranks_are_one_block),
        cmocka_unit_test(mappings_cover_every_rank_or_are_withheld),
        cmocka_unit_test(spawns_take_free_slots_first),
        cmocka_unit_test(a_node_has_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
