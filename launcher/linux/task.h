/* What /proc says of a process or a thread. Safe to call from any thread. */
#pragma once

#include "lib/ranges.h"

struct task {
    char name[64];
    char state; /* as ps(1) shows it */
    uint32_t parent;
    uint64_t cpu_ms; /* with that of the children it has waited for */
    uint64_t memory_bytes;
};

bool task_read(uint32_t id, struct task *task); /* false if it has gone */
void task_threads(uint32_t pid, struct ranges *threads);

/* A process and its descendants, each generation before the next. */
struct lineage {
    uint32_t pids[256]; /* a wrapper has a handful; a fork bomb must not hold up the proxy */
    size_t count;
};

void task_lineage(uint32_t pid, struct lineage *lineage);

/* Reads the start of /proc/ID/NAME, and ends it with a NUL. False if there is nothing to read. */
bool task_file(uint32_t id, const char *name, char *text, size_t size);
