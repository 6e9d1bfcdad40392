/* Job objects, which are why nothing is left on Windows. A process is in its parent's jobs from its
 * creation, and none of ours lets it leave. */
#pragma once

#include "lib/windows/win32.h"

enum job_lifetime {
    JOB_DIES_WITH_HANDLE, /* so with us, however we die: no child inherits the handle */
    JOB_OUTLIVES_HANDLE,  /* for a part of such a job */
};

HANDLE job_object_new(enum job_lifetime lifetime, struct error *error);
bool job_object_is_empty(HANDLE job);

struct pids {
    DWORD *items;
    size_t count;
};

/* The caller frees `items`. */
struct pids job_object_pids(HANDLE job);
struct pids console_pids(void); /* of those that share our console; none if we have none */
bool pids_contain(const struct pids *pids, DWORD pid);

/* NULL unless the process with that id is, still, one of the job's. */
HANDLE job_object_open_member(HANDLE job, DWORD pid, DWORD access);
