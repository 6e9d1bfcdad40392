/* The files that a killed job leaves, as prefixes of their names. */
#pragma once

#include "lib/alloc.h"

NEVER_NULL char *litter_of_job(const char *job_id); /* our own directories */
NEVER_NULL char *litter_of_world(const char *name); /* MPICH's shared memory */
