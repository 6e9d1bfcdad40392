/* A Slurm job seen from outside, for -jobid, and its time limit, for -warn-before. */
#include "bootstrap/allocation/slurmjob.h"

#include "bootstrap/allocation/allocation.h"
#include "bootstrap/allocation/scheduler.h"
#include "lib/quote.h"
#include "lib/text.h"

#include <time.h>

static bool describe(const char *job_id, bool with_hosts, struct buf *answer, struct error *error)
{
    uint32_t number;
    if (!parse_u32(job_id, &number) || number == 0)
        return fail(error, "%s is not a Slurm job's number; squeue -O jobid lists them",
                    quote(job_id).text);
    return libslurm_describe_job(number, with_hosts, answer, error) ||
           fail(error, "cannot look up Slurm job %u: %s", number, error->text);
}

bool slurm_job_hosts(const char *job_id, struct cluster *cluster, struct error *error)
{
    struct buf answer = {0};
    bool ok = describe(job_id, true, &answer, error);
    struct reader in = reader_of(&answer);
    get_u64(&in);
    while (ok && in.left > 0) {
        const char *name = get_text(&in);
        ok = cluster_add_name(cluster, name, get_u32(&in), error);
    }
    buf_free(&answer);
    return ok;
}

/* Slurm 23.02 and later export the end. It misses a later change of the limit, so it comes second.
 */
static bool end_from_variable(const char *job_id, uint64_t *end)
{
    const char *text = scheduler_variable("SLURM_JOB_END_TIME");
    uint32_t seconds;
    if (!text_equal(job_id, scheduler_variable("SLURM_JOB_ID")) || !text ||
        !parse_u32(text, &seconds))
        return false;
    *end = seconds;
    return true;
}

bool slurm_job_time_left(const char *job_id, uint64_t *milliseconds, struct error *error)
{
    job_id = job_id ? job_id : scheduler_variable("SLURM_JOB_ID");
    job_id = job_id ? job_id : scheduler_variable("SLURM_JOBID");
    if (!job_id)
        return fail(error, "there is no Slurm job whose time limit could be read; run inside one, "
                           "or give -jobid");
    struct buf answer = {0};
    bool ok = describe(job_id, false, &answer, error);
    struct reader in = reader_of(&answer);
    uint64_t end = get_u64(&in), now = (uint64_t)time(NULL);
    buf_free(&answer);
    if (!ok && !end_from_variable(job_id, &end))
        return false;
    if (end == UINT64_MAX)
        *milliseconds = UINT64_MAX;
    else
        *milliseconds = end > now ? (end - now) * 1000 : 0;
    return true;
}
