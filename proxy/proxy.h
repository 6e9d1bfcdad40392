/* The event loop of a node. */
#pragma once

#include "launcher/guardian.h"
#include "proxy/tree/uplink.h"

/* Serves the job that arrives on the link until it has ended here and below. Takes over the link.
 * Returns the status to exit with. */
int proxy_run(struct event_base *loop, struct guardian *guardian, struct uplink uplink);

/* The whole life of mpiexec's own proxy, whose link is ready-made. Takes over both. */
int proxy_run_root(struct guardian *guardian, os_handle link);
