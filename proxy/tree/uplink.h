/* How a proxy that ssh or a scheduler started finds its parent. */
#pragma once

#include "launcher/guardian.h"
#include "lib/net/link.h"
#include "lib/net/secret.h"

struct uplink {
    struct link *link;
    struct secret *secret; /* for dialling children; NULL where the link is stdio */
};

/* A starter of spare proxies would take any other status for a failure; exit() keeps 8 bits. */
enum { UPLINK_NOT_NEEDED = 256 };

/* Follows the proxy's command line, running the loop until there is a link, on which MSG_SETUP
 * comes next. Returns 0, or else the status to exit with, having said why. */
int uplink_open(struct event_base *loop, struct guardian *guardian, int argc, char **argv,
                struct uplink *uplink);

/* Set for each program that starts a proxy. A proxy that sees it has inherited its environment. */
#define INHERITED_VARIABLE "IOLAUS_INHERITED"
