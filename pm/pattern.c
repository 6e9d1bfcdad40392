#include "pm/pattern.h"

#include <inttypes.h>
#include <string.h>

bool pattern_check(const char *pattern, struct error *error)
{
    for (const char *at = pattern; (at = strchr(at, '%')); at += 2)
        if (!at[1] || !strchr("rgphtT%", at[1]))
            return fail(error,
                        "the pattern '%s' has an unknown escape '%.2s'; use %%r, %%g, %%p, %%h, "
                        "%%t, %%T or %%%%",
                        pattern, at);
    return true;
}

void pattern_expand(const char *pattern, const struct pattern_values *values, struct buf *out)
{
    for (; *pattern; pattern++) {
        switch (pattern[0] == '%' && pattern[1] ? *++pattern : '\0') {
        case 'r':
            buf_printf(out, "%u", values->rank);
            break;
        case 'g':
            buf_printf(out, "%u", values->world);
            break;
        case 'p':
            buf_printf(out, "%u", values->node);
            break;
        case 'h':
            buf_add_text(out, values->host);
            break;
        case 't':
            buf_printf(out, "%" PRIu64, values->seconds);
            break;
        case 'T':
            buf_add_text(out, values->time_of_day);
            break;
        default:
            buf_add(out, pattern, 1);
        }
    }
}
