/* A layout is a few stretches, each a whole number of rounds of its own map. Cutting off partial
 * rounds as ranks are placed leaves every question a matter of multiplication. */
#include "pm/placement/layout.h"

#include "pm/bounds.h"

#include <assert.h>
#include <stdlib.h>

enum {
    MAX_MAPPING_LENGTH = 673, /* MPICH 4 aborts on a longer one */
    MAX_MAPPING_BLOCKS = MAX_MAPPING_LENGTH / (sizeof ",(0,1,1)" - 1) + 1,
};

struct stretch {
    struct rankmap map;
    uint32_t first_rank, rounds;
};

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Adds `rounds` times the `length` places of `map` that follow `skip`. */
static void add_rounds(struct layout *layout, const struct rankmap *map, uint64_t skip,
                       uint32_t length, uint32_t rounds)
{
    if (length == 0 || rounds == 0)
        return;
    bool one_node = map->count == 1 && map->blocks[0].nodes == 1;
    bool repeats = rounds > 1 && !one_node;
    if (repeats || layout->count == 0 || layout->stretches[layout->count - 1].rounds > 1)
        *ARRAY_APPEND(layout->stretches, layout->count) =
            (struct stretch){.first_rank = layout->size, .rounds = repeats ? rounds : 1};
    struct rankmap *own = &layout->stretches[layout->count - 1].map;
    if (one_node)
        rankmap_add(own, map->blocks[0].first_node, 1, length * rounds);
    else
        rankmap_add_slice(own, map, skip, length);
    layout->size += length * rounds;
}

void layout_extend(struct layout *layout, const struct rankmap *map, uint64_t skip, uint32_t count)
{
    assert(map->period > 0);
    add_rounds(layout, map, skip, (uint32_t)map->period, (uint32_t)(count / map->period));
    add_rounds(layout, map, skip, (uint32_t)(count % map->period), 1);
}

/* The slots that are left in the first round of `map` that `load` does not fill. */
static void find_free_slots(const struct rankmap *map, const uint32_t *load, struct rankmap *left)
{
    uint32_t limit = rankmap_node_limit(map);
    uint64_t *slots = xcalloc(limit, sizeof *slots), *taken = xcalloc(limit, sizeof *taken);
    rankmap_tally(map, 1, slots);
    uint64_t full_rounds = UINT64_MAX;
    for (uint32_t node = 0; node < limit; node++)
        if (slots[node] > 0)
            full_rounds = smaller(full_rounds, load[node] / slots[node]);
    for (uint32_t node = 0; node < limit; node++)
        taken[node] = load[node] - full_rounds * slots[node];

    for (const struct block *block = map->blocks; block < map->blocks + map->count; block++) {
        for (uint32_t node = block->first_node; node < block->first_node + block->nodes; node++) {
            uint32_t busy = (uint32_t)smaller(taken[node], block->each);
            taken[node] -= busy;
            rankmap_add(left, node, 1, block->each - busy);
        }
    }
    free(taken);
    free(slots);
}

static uint32_t node_limit(const struct layout *layout)
{
    uint32_t highest = 0;
    for (size_t i = 0; i < layout->count; i++) {
        uint32_t limit = rankmap_node_limit(&layout->stretches[i].map);
        highest = limit > highest ? limit : highest;
    }
    return highest;
}

/* The ranks of each node below `limit`. */
static uint64_t *tally(const struct layout *layout, uint32_t limit)
{
    uint64_t *totals = xcalloc(limit, sizeof *totals);
    for (size_t i = 0; i < layout->count; i++)
        rankmap_tally(&layout->stretches[i].map, layout->stretches[i].rounds, totals);
    return totals;
}

void layout_extend_free(struct layout *layout, const struct rankmap *map, uint32_t *load,
                        uint32_t count)
{
    struct rankmap left = {0};
    find_free_slots(map, load, &left);
    uint32_t fitting = (uint32_t)smaller(count, left.period);
    struct layout added = {0};
    add_rounds(&added, &left, 0, fitting, 1);
    layout_extend(&added, map, 0, count - fitting);
    rankmap_free(&left);

    uint32_t limit = node_limit(&added);
    uint64_t *totals = tally(&added, limit);
    for (uint32_t node = 0; node < limit; node++)
        load[node] += (uint32_t)totals[node];
    free(totals);
    for (size_t i = 0; i < added.count; i++) {
        const struct stretch *stretch = &added.stretches[i];
        add_rounds(layout, &stretch->map, 0, (uint32_t)stretch->map.period, stretch->rounds);
    }
    layout_free(&added);
}

bool layout_check(const struct layout *layout, struct error *error)
{
    uint32_t limit = node_limit(layout);
    uint64_t *totals = tally(layout, limit), most = 0;
    for (uint32_t node = 0; node < limit; node++)
        most = totals[node] > most ? totals[node] : most;
    free(totals);
    return most <= MAX_LOCAL_RANKS ||
           fail(error, "one host would run %u ranks, and the limit is %d; give more hosts",
                (unsigned)most, MAX_LOCAL_RANKS);
}

void layout_free(struct layout *layout)
{
    for (size_t i = 0; i < layout->count; i++)
        rankmap_free(&layout->stretches[i].map);
    free(layout->stretches);
    *layout = (struct layout){0};
}

uint32_t layout_node_of(const struct layout *layout, uint32_t rank)
{
    if (rank >= layout->size)
        return UINT32_MAX;
    size_t low = 0, high = layout->count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(layout->stretches[middle].first_rank <= rank ? &low : &high) = middle;
    }
    return rankmap_node_at(&layout->stretches[low].map, rank - layout->stretches[low].first_rank);
}

void layout_nodes(const struct layout *layout, struct ranges *nodes)
{
    for (size_t i = 0; i < layout->count; i++) {
        const struct rankmap *map = &layout->stretches[i].map;
        for (const struct block *block = map->blocks; block < map->blocks + map->count; block++)
            ranges_add(nodes, block->first_node, block->first_node + block->nodes);
    }
}

static void add_ranks_on(const struct stretch *stretch, uint32_t node, struct ranges *ranks)
{
    const struct rankmap *map = &stretch->map;
    struct ranges places = {0};
    rankmap_places_of(map, node, &places);
    for (uint32_t round = 0; places.count > 0 && round < stretch->rounds; round++) {
        uint32_t base = stretch->first_rank + round * (uint32_t)map->period;
        for (size_t i = 0; i < places.count; i++)
            ranges_add(ranks, base + places.items[i].first, base + places.items[i].end);
    }
    ranges_free(&places);
}

void layout_ranks_on(const struct layout *layout, uint32_t node, struct ranges *ranks)
{
    for (size_t i = 0; i < layout->count; i++)
        add_ranks_on(&layout->stretches[i], node, ranks);
}

/* How many of `nodes` the block has. */
static uint32_t count_shared(const struct block *block, const struct ranges *nodes)
{
    uint32_t first = block->first_node, end = first + block->nodes, shared = 0;
    size_t at = 0;
    for (size_t past = nodes->count; at < past;) {
        size_t middle = at + (past - at) / 2;
        if (nodes->items[middle].end <= first)
            at = middle + 1;
        else
            past = middle;
    }
    for (; at < nodes->count && nodes->items[at].first < end; at++) {
        struct range range = nodes->items[at];
        shared += (uint32_t)smaller(range.end, end) - (range.first > first ? range.first : first);
    }
    return shared;
}

uint32_t layout_count_on(const struct layout *layout, const struct ranges *nodes)
{
    uint32_t count = 0;
    for (size_t i = 0; i < layout->count; i++) {
        const struct rankmap *map = &layout->stretches[i].map;
        for (const struct block *block = map->blocks; block < map->blocks + map->count; block++)
            count += count_shared(block, nodes) * block->each * layout->stretches[i].rounds;
    }
    return count;
}

/* MPI libraries want nodes numbered from 0 with no gap, so they get numbers in order of use. */
struct renumbering {
    uint32_t *numbers; /* by node; each is 1 too high, so that 0 means none yet */
    uint32_t used;
    struct rankmap map;
};

/* Returns false once the map has grown too long to be of use. */
static bool renumber_round(struct renumbering *dense, const struct rankmap *map)
{
    for (const struct block *block = map->blocks; block < map->blocks + map->count; block++) {
        for (uint32_t node = block->first_node; node < block->first_node + block->nodes; node++) {
            if (dense->numbers[node] == 0)
                dense->numbers[node] = ++dense->used;
            rankmap_add(&dense->map, dense->numbers[node] - 1, 1, block->each);
        }
        if (dense->map.count > MAX_MAPPING_BLOCKS)
            return false;
    }
    return true;
}

char *layout_process_mapping(const struct layout *layout)
{
    struct renumbering dense = {.numbers = xcalloc(node_limit(layout), sizeof *dense.numbers)};
    bool fits = layout->size > 0;
    for (size_t i = 0; i < layout->count; i++)
        for (uint32_t round = 0; fits && round < layout->stretches[i].rounds; round++)
            fits = renumber_round(&dense, &layout->stretches[i].map);

    struct buf text = {0};
    buf_add_text(&text, "(vector");
    for (size_t i = 0; fits && i < dense.map.count; i++) {
        const struct block *block = &dense.map.blocks[i];
        buf_printf(&text, ",(%u,%u,%u)", block->first_node, block->nodes, block->each);
    }
    buf_add_text(&text, ")");
    rankmap_free(&dense.map);
    free(dense.numbers);
    if (fits && text.length <= MAX_MAPPING_LENGTH)
        return buf_release(&text);
    buf_free(&text);
    return NULL;
}

void put_layout(struct buf *out, const struct layout *layout)
{
    put_u32(out, (uint32_t)layout->count);
    for (size_t i = 0; i < layout->count; i++) {
        const struct rankmap *map = &layout->stretches[i].map;
        put_u32(out, layout->stretches[i].rounds);
        put_u32(out, (uint32_t)map->count);
        for (const struct block *block = map->blocks; block < map->blocks + map->count; block++) {
            put_u32(out, block->first_node);
            put_u32(out, block->nodes);
            put_u32(out, block->each);
        }
    }
}

static void get_stretch(struct reader *in, struct layout *layout)
{
    struct rankmap map = {0};
    uint32_t rounds = get_below(in, MAX_RANKS + 1);
    for (uint32_t count = get_count(in, 12); count > 0 && !in->bad; count--) {
        uint32_t first_node = get_below(in, MAX_NODES);
        uint32_t nodes = get_below(in, MAX_NODES - first_node + 1);
        uint32_t each = get_below(in, MAX_RANKS + 1);
        rankmap_add(&map, first_node, nodes, each);
        in->bad |= nodes == 0 || each == 0 || map.period > MAX_RANKS;
    }
    in->bad |= map.period == 0 || rounds == 0;
    in->bad = in->bad || map.period * rounds > MAX_RANKS - layout->size;
    if (!in->bad)
        add_rounds(layout, &map, 0, (uint32_t)map.period, rounds);
    rankmap_free(&map);
}

void get_layout(struct reader *in, struct layout *layout)
{
    for (uint32_t count = get_count(in, 20); count > 0 && !in->bad; count--)
        get_stretch(in, layout);
}
