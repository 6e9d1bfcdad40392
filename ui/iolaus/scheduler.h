/* Reaches a job that is not on this machine: asks Slurm or PBS where it runs, and runs the same
 * command there, by srun or ssh, with --relayed.
 *
 * A relayed command puts its output between two marks, the second with its status. So neither a
 * login script's chatter nor the fate of srun is taken for its own. */
#pragma once

#include "lib/loop.h"
#include "ui/iolaus/options.h"

const char *scheduler_current_job(void); /* whose environment we have, or NULL */

/* `add_name` says that the command line lacks `name`. STATUS_NOT_HERE, with nothing said, if no
 * scheduler knows such a job. */
enum status scheduler_relay(struct event_base *loop, const char *name, bool add_name,
                            const struct options *options);

void relay_begin(void);
enum status relay_end(enum status status); /* returns the status to exit with */

/* The first host in `qstat -f`, where the job's script runs; NULL if it is not running. */
char *pbs_first_host(const char *listing);
