/* How a proxy starts on another node: one table, a file for each system. */
#pragma once

#include "lib/error.h"
#include "lib/strlist.h"
#include "pm/placement/hosts.h"
#include "pm/settings.h"

struct launcher {
    const char *name;
    const char *const *node_variables; /* for settings.node_variables; ends with NULL */
    bool starts_local_host;            /* mpiexec's own proxy then runs no ranks */
};

const struct launcher *launcher_find(const char *name); /* NULL if there is none */
void launcher_names(struct strlist *names);

/* Adds the command lines that would start proxies on `hosts`, quoted for a shell, for -dry-run. */
bool launcher_describe(const struct settings *settings, const struct hosts *hosts,
                       struct strlist *lines, struct error *error);
