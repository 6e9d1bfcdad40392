/* Reaches a job that is not on this machine: runs the same command on one of its nodes, by srun or
 * ssh, with --relayed=JOB.
 *
 * A relayed command puts its output between two marks, the second with its status. So neither a
 * login script's chatter nor the fate of srun is taken for its own. */
#pragma once

#include "ui/iolaus/options.h"
#include "ui/iolaus/scheduler.h"

enum status relay(struct event_base *loop, const struct whereabouts *where,
                  const struct options *options);

void relay_begin(void);
enum status relay_end(enum status status); /* returns the status to exit with */
