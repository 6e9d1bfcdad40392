/* Asks hwloc what this machine has. */
#pragma once

#include "lib/error.h"
#include "pm/placement/topology.h"

/* Fills an empty `topology`, which the caller frees whatever the result. Finding devices takes
 * several times as long as the rest. */
bool topology_discover(struct topology *topology, bool with_devices, struct error *error);
void topology_free(struct topology *topology);
