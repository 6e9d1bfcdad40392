#include "launcher/windows/cpu_group.h"

enum { GROUP_SIZE = 64, CPU_LIMIT = GROUP_SIZE * (UINT16_MAX + 1) };

struct cpu_group cpu_group_choose(const struct ranges *cpus)
{
    struct cpu_group best = {0}, group = {0};
    for (size_t i = 0; cpus && i < cpus->count; i++) {
        const struct range *range = &cpus->items[i];
        for (uint32_t cpu = range->first; cpu < range->end && cpu < CPU_LIMIT; cpu++) {
            if (cpu / GROUP_SIZE != group.number)
                group = (struct cpu_group){.number = (uint16_t)(cpu / GROUP_SIZE)};
            group.mask |= UINT64_C(1) << (cpu % GROUP_SIZE);
            if (__builtin_popcountll(group.mask) > __builtin_popcountll(best.mask))
                best = group;
        }
    }
    return best;
}
