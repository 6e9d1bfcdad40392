/* From a process_spec to a running child: the pipes, the clone, and the child's steps up to exec.
 */
#pragma once

#include "launcher/linux/pidns.h"
#include "launcher/process.h"

#include <sys/resource.h>

enum slot { SLOT_STDIN, SLOT_STDOUT, SLOT_STDERR, SLOT_CHANNEL, SLOT_LIFELINE, SLOT_COUNT };

struct spawner {
    int null_device;
    int slots[SLOT_COUNT]; /* low descriptors, where the child's ends wait for the clone */
    bool shares_memory, shares_descriptors;
    bool wants_pidfds;
    struct rlimit user_descriptors; /* the limit that we were given, and give on */
    struct pidns *pidns;            /* for ranks; may be NULL */
    struct child_memory *memory;
};

struct spawned {
    pid_t pid;
    int pidfd;    /* or -1 */
    int lifeline; /* its write end, or -1 for a helper */
};

bool spawner_init(struct spawner *spawner, struct error *error);
void spawner_free(struct spawner *spawner);
bool spawn(struct spawner *spawner, struct event_base *loop, const struct process_spec *spec,
           struct spawned *child, struct start_error *why);
