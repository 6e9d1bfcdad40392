/* mpiexec's event loop. It feeds pm/job with the root proxy's frames, the user's signals and the
 * clock, and passes stdin on. */
#pragma once

#include "pm/plan.h"

uint32_t control_run(struct plan *plan); /* returns the exit status */
