/* A domain is n map objects in a row, wrapping at the end of the node. Ranks visit the domains in
 * turn. A binding narrower than its domain moves on at each visit; a wider one starts where the
 * domain does.
 *
 * Domains may differ in size, as when a scheduler grants six cores of one socket and two of the
 * other. A full domain then sits out until the rest are full too, so no core is shared while
 * another is idle. */
#include "pm/placement/domains.h"

#include <assert.h>
#include <stdlib.h>

struct domain {
    uint32_t *objects; /* the bind objects that it touches, in order */
    size_t count;
    bool narrow;
    uint32_t room; /* the ranks that it takes before any two share */
};

struct visit {
    uint32_t domain, turn;
};

struct domains {
    const struct parts *objects;
    uint32_t width; /* objects for each rank */
    struct domain *items;
    size_t count;
    struct visit *visits; /* one cycle, which fills every domain */
    size_t visit_count;
};

bool selector_fits(const struct selector *selector, size_t found, struct error *error)
{
    const char *word = selector->object->word;
    if (found == 0)
        return fail(error, "cannot bind: this node has no %s%s; lstopo shows what it has", word,
                    selector->id ? selector->id : "");
    return selector->count <= found ||
           fail(error, "cannot bind: %s:%u is wider than the %zu that the job has on this node",
                word, selector->count, found);
}

static void survey(const struct domains *domains, const struct parts *map, size_t first,
                   uint32_t count, struct domain *domain)
{
    const struct parts *objects = domains->objects;
    assert(domains->width > 0);
    struct ranges cpus = {0};
    for (uint32_t i = 0; i < count; i++)
        ranges_unite(&cpus, &map->items[(first + i) % map->count].cpus);
    uint32_t start = 0, taken_cpus = 0;
    while (start + 1 < objects->count &&
           !ranges_overlap(&objects->items[start].cpus, &map->items[first].cpus, NULL))
        start++;
    for (size_t i = 0; i < objects->count; i++) {
        uint32_t object = (uint32_t)((start + i) % objects->count);
        if (i > 0 && !ranges_overlap(&objects->items[object].cpus, &cpus, NULL))
            continue;
        if (domain->count < domains->width)
            taken_cpus += ranges_size(&objects->items[object].cpus);
        *ARRAY_APPEND(domain->objects, domain->count) = object;
    }
    domain->narrow = domains->width < domain->count && taken_cpus < ranges_size(&cpus);
    domain->room = domain->narrow ? (uint32_t)(domain->count / domains->width) : 1;
    ranges_free(&cpus);
}

static void schedule_visits(struct domains *domains)
{
    size_t before;
    uint32_t turn = 0;
    do {
        before = domains->visit_count;
        for (uint32_t i = 0; i < domains->count; i++)
            if (turn < domains->items[i].room)
                *ARRAY_APPEND(domains->visits, domains->visit_count) = (struct visit){i, turn};
        turn++;
    } while (domains->visit_count > before);
}

struct domains *domains_new(const struct bind_spec *spec, const struct topology *topology,
                            struct error *error)
{
    const struct parts *objects = &topology->parts[spec->bind.object->kind];
    const struct parts *map = &topology->parts[spec->map.object->kind];
    if (!selector_fits(&spec->bind, objects->count, error) ||
        !selector_fits(&spec->map, map->count, error))
        return NULL;
    struct domains *domains = xmalloc(sizeof *domains);
    *domains = (struct domains){.objects = objects, .width = spec->bind.count};
    size_t first = 0;
    do {
        survey(domains, map, first, spec->map.count, ARRAY_APPEND(domains->items, domains->count));
        first = (first + spec->map.count) % map->count;
    } while (first != 0);
    schedule_visits(domains);
    return domains;
}

void domains_free(struct domains *domains)
{
    if (!domains)
        return;
    for (size_t i = 0; i < domains->count; i++)
        free(domains->items[i].objects);
    free(domains->items);
    free(domains->visits);
    free(domains);
}

void domains_cpus(const struct domains *domains, uint32_t index, struct ranges *cpus)
{
    const struct visit *visit = &domains->visits[index % domains->visit_count];
    const struct domain *domain = &domains->items[visit->domain];
    uint64_t turn = index / domains->visit_count * domain->room + visit->turn;
    for (uint32_t i = 0; i < domains->width; i++) {
        size_t object = domain->narrow
                            ? domain->objects[(turn * domains->width + i) % domain->count]
                            : (domain->objects[0] + i) % domains->objects->count;
        ranges_unite(cpus, &domains->objects->items[object].cpus);
    }
}
