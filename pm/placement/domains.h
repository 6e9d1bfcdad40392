/* Deals ranks to the domains of -map-by, and gives each the objects of -bind-to that it finds
 * there.
 */
#pragma once

#include "pm/placement/bindspec.h"

struct domains;

/* For BIND_PARTS. Borrows the topology. NULL if the machine lacks the objects. */
struct domains *domains_new(const struct bind_spec *spec, const struct topology *topology,
                            struct error *error);
void domains_free(struct domains *domains);
void domains_cpus(const struct domains *domains, uint32_t index, struct ranges *cpus);

/* Checks that the `found` objects of its kind are enough for `selector`. */
bool selector_fits(const struct selector *selector, size_t found, struct error *error);
