/* Binds ranks to the CPUs nearest to GPUs, network interfaces or a PCI device. */
#pragma once

#include "pm/placement/bindspec.h"

/* For BIND_DEVICES. `environment` is as in gpus.h. False if the machine lacks the devices. */
bool devices_cpus(const struct bind_spec *spec, const struct topology *topology, uint32_t index,
                  char *const *environment, struct ranges *cpus, struct error *error);
