/* From mpiexec's command line, config file, variables and allocation to a plan. */
#pragma once

#include "pm/plan.h"

enum command_result {
    COMMAND_RUN,
    COMMAND_DONE, /* it asked for help, the version or a dry run, which has been printed */
    COMMAND_BAD,
};

/* The caller frees the plan whatever the result. */
enum command_result command_read(int argc, char **argv, struct plan *plan, struct error *error);
