/* PBS's task manager API, loaded from whichever PBS this site has. */
#pragma once

#include "lib/error.h"

/* A task's id is an int in OpenPBS, and a long in some versions of Torque. */
union tm_task {
    unsigned long wide;
    unsigned narrow;
};

/* Each returns 0 or an error. A request yields an event, and has its outputs once poll reports it.
 */
struct task_manager {
    int (*init)(void *unused, void *roots);
    int (*nodeinfo)(int **nodes, int *count);
    int (*spawn)(int argc, char **argv, char **environment, int node, union tm_task *task,
                 int *event);
    int (*obit)(unsigned long task, int *status, int *event);
    int (*poll)(int no_event, int *event, int wait, int *failure);
    int (*finalize)(void);
};

bool tm_open(struct task_manager *tm,
             struct error *error); /* loads it, and contacts this node's MOM */
const char *tm_describe(int failure);
