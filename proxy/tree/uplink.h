/* How a proxy that ssh or a scheduler started finds its parent. */
#pragma once

#include "launcher/guardian.h"
#include "lib/net/link.h"

struct secret;

struct uplink {
    struct link *link;
    struct secret *secret; /* for dialling children; NULL where the link is stdio */
};

/* Follows the proxy's command line, running the loop until there is a link, on which MSG_SETUP
 * comes next. Returns 0, or else the status to exit with, having said why. */
int uplink_open(struct event_base *loop, int argc, char **argv, struct uplink *uplink);
void secret_free(struct secret *secret);

/* Set for each program that starts a proxy. A proxy that sees it has inherited its environment. */
#define INHERITED_VARIABLE "IOLAUS_INHERITED"
