/* What runs between clone and exec. It shares the parent's memory, and the parent waits meanwhile,
 * so it makes system calls and nothing else. A failure is left for the parent to word. */
#pragma once

#include "launcher/linux/spawn.h"

enum child_step {
    STEP_NONE,
    STEP_SETUP,
    STEP_CONTAIN,
    STEP_DIRECTORY,
    STEP_CPUS,
    STEP_MEMORY,
    STEP_EXEC
};

enum { CHILD_STACK_SIZE = 32 << 10 };

/* A shared mapping, so that it works where the clone is a plain fork too. */
struct child_memory {
    _Alignas(64) char stacks[2][CHILD_STACK_SIZE];
    enum child_step failed_step;
    int error;
    pid_t pid;
    int pidfd;
};

struct bitmask {
    unsigned long *words;
    size_t size; /* in bytes */
};

struct child_plan {
    const struct spawner *spawner;
    const struct process_spec *spec;
    pid_t parent;
    char **shell_argv; /* for a script without #! */
    struct bitmask cpus, memory_nodes;
};

/* Leaves the outcome in spawner->memory. */
void child_run(const struct child_plan *plan);
