/* For Windows, and for a build that found no Slurm headers. */
#include "bootstrap/allocation/slurmjob.h"

bool libslurm_describe_job(uint32_t job_id, bool with_hosts, struct buf *answer,
                           struct error *error)
{
    return fail(error, "this mpiexec was built without libslurm; build it on Linux with "
                       "libslurm-dev (Debian) or slurm-devel (Fedora) installed");
}
