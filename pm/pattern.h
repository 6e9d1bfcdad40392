/* Patterns for labels and output files: %r rank, %g world, %p node, %h host, %t seconds since the
 * start, %T the time of day, %%. */
#pragma once

#include "lib/buf.h"
#include "lib/error.h"

#include <stdint.h>

struct pattern_values {
    uint32_t rank, world, node;
    const char *host;
    uint64_t seconds;
    const char *time_of_day;
};

bool pattern_check(const char *pattern, struct error *error);
void pattern_expand(const char *pattern, const struct pattern_values *values, struct buf *out);
