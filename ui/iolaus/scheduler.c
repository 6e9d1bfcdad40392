#include "ui/iolaus/scheduler.h"

#include "bootstrap/words.h"
#include "lib/text.h"
#include "pm/placement/hosts.h"
#include "ui/iolaus/chore.h"

#include <stdlib.h>
#include <string.h>

#define BEGIN_MARK "\niolaus-relay-begin\n"
#define END_MARK "iolaus-relay-end "

enum {
    SCHEDULER_PATIENCE_MS = 30000, /* for one command of a busy controller's, or for one login */
    MOST_HOSTS_TRIED = 8,          /* the first nearly always has a proxy */
};

/* Where a scheduler's job runs. */
struct whereabouts {
    bool known;
    char *slurm_job; /* as srun wants it; NULL under PBS */
    struct cluster cluster;
};

void relay_begin(void)
{
    fputs(BEGIN_MARK, stdout);
    fflush(stdout);
}

enum status relay_end(enum status status)
{
    printf(END_MARK "%d\n", status);
    return STATUS_OK;
}

const char *scheduler_current_job(void)
{
    const char *slurm = os_getenv("SLURM_JOB_ID");
    return slurm ? slurm : os_getenv("PBS_JOBID");
}

/* What it printed, or NULL if it failed. The words of `command` are ours, and `last` is not. */
static char *consult(struct event_base *loop, const char *command, const char *last)
{
    struct chore chore = {0};
    strlist_split(&chore.argv, command, " ");
    strlist_add(&chore.argv, last);
    chores_run(loop, &chore, 1, SCHEDULER_PATIENCE_MS);
    char *output = chore.outcome == CHORE_SUCCEEDED ? buf_release(&chore.output) : NULL;
    if (chore.outcome == CHORE_LATE)
        complain(STATUS_FAILED, "%s did not answer in time", chore.argv.items[0]);
    chore_free(&chore);
    return output;
}

static void add_first_host(struct cluster *cluster, const char *list)
{
    struct cluster all = {0};
    struct error ignored;
    if (cluster_parse_list(&all, list, &ignored) && all.hosts.count > 0)
        cluster_add_name(cluster, all.hosts.items[0].name, 1, &ignored);
    cluster_free(&all);
}

/* The batch script's node, then one of each step: mpiexec may use only some of the job's nodes. */
static void ask_slurm(struct event_base *loop, const char *name, struct whereabouts *where)
{
    char *job = xstrndup(name, strcspn(name, "."));
    char *answer = consult(loop, "squeue --noheader --format=%A|%N --jobs", job);
    struct strlist fields = {0}, steps = {0};
    strlist_split(&fields, answer ? answer : "", "|\r\n");
    where->known = fields.count > 0;
    if (fields.count > 1) {
        where->slurm_job = xstrdup(fields.items[0]);
        add_first_host(&where->cluster, fields.items[1]);
        free(answer);
        answer = consult(loop, "squeue --noheader --steps --format=%N --jobs", where->slurm_job);
        strlist_split(&steps, answer ? answer : "", " \r\n");
        for (size_t i = 0; i < steps.count; i++)
            add_first_host(&where->cluster, steps.items[i]);
    }
    strlist_free(&steps);
    strlist_free(&fields);
    free(answer);
    free(job);
}

/* qstat breaks a long line anywhere, and goes on after a tab. */
char *pbs_first_host(const char *listing)
{
    static const char key[] = " exec_host = ";
    const char *at = strstr(listing, key);
    if (!at)
        return NULL;
    struct buf host = {0};
    for (at += strlen(key);; at += 2) {
        size_t length = strcspn(at, "/+:\n");
        buf_add(&host, at, length);
        at += length;
        if (!skip_prefix(at, "\n\t"))
            return buf_release(&host);
    }
}

static void ask_pbs(struct event_base *loop, const char *name, struct whereabouts *where)
{
    char *answer = consult(loop, "qstat -f", name);
    char *host = answer ? pbs_first_host(answer) : NULL;
    struct error ignored;
    where->known = answer && strstr(answer, " job_state = ");
    if (host)
        cluster_add_name(&where->cluster, host, 1, &ignored);
    free(host);
    free(answer);
}

static void by_srun(const struct whereabouts *where, const char *host,
                    const struct strlist *command, struct strlist *argv)
{
    strlist_split(argv,
                  "srun --overlap --nodes=1 --ntasks=1 --ntasks-per-node=1 --cpu-bind=none "
                  "--mpi=none --input=none --chdir=/ --quiet --job-name=iolaus",
                  " ");
    strlist_addf(argv, "--jobid=%s", where->slurm_job);
    strlist_addf(argv, "--nodelist=%s", host);
    strlist_extend(argv, command);
}

static void by_ssh(const struct whereabouts *where, const char *host, const struct strlist *command,
                   struct strlist *argv)
{
    strlist_split(argv, "ssh -x -T -o BatchMode=yes -o ControlMaster=no", " ");
    strlist_add(argv, host);
    for (size_t i = 0; i < command->count; i++)
        strlist_take(argv, shell_quote(command->items[i]));
}

/* Shows what a relayed command printed, and none of what its carrier did. */
static enum status pass_on(const struct chore *chore, const char *begin, const char *host)
{
    const char *end = NULL;
    for (const char *at = begin; (at = strstr(at, END_MARK)); at++)
        end = at;
    uint32_t status;
    const char *digits = end ? end + strlen(END_MARK) : "";
    if (!scan_u32(&digits, &status) || status > STATUS_NOT_HERE) {
        char *why = chore_complaint(chore);
        complain(STATUS_FAILED, "lost touch with %s: %s", host, why);
        free(why);
        return STATUS_FAILED;
    }
    fwrite(begin, 1, (size_t)(end - begin), stdout);
    struct strlist lines = {0};
    strlist_split(&lines, buf_text(&chore->errors), "\r\n");
    for (size_t i = 0; i < lines.count; i++)
        if (skip_prefix(lines.items[i], "iolaus: "))
            complain(status, "%s", skip_prefix(lines.items[i], "iolaus: "));
    strlist_free(&lines);
    return status;
}

/* The second way is tried only if the command never began, so that no signal is sent twice. */
static enum status run_on(struct event_base *loop, const struct whereabouts *where,
                          const char *host, const struct strlist *command, uint64_t milliseconds,
                          struct buf *trouble)
{
    for (int way = where->slurm_job ? 0 : 1; way < 2; way++) {
        struct chore chore = {0};
        (way == 0 ? by_srun : by_ssh)(where, host, command, &chore.argv);
        chores_run(loop, &chore, 1, milliseconds);
        const char *begin = strstr(buf_text(&chore.output), BEGIN_MARK);
        enum status status = begin ? pass_on(&chore, begin + strlen(BEGIN_MARK), host) : 0;
        char *why = chore_complaint(&chore);
        if (!begin)
            buf_printf(trouble, "; %s to %s: %s", chore.argv.items[0], host, why);
        free(why);
        chore_free(&chore);
        if (begin)
            return status;
    }
    return STATUS_NOT_HERE;
}

static enum status visit(struct event_base *loop, const struct whereabouts *where, const char *name,
                         const struct strlist *command, uint32_t budget_ms)
{
    const struct hosts *hosts = &where->cluster.hosts;
    const char *scheduler = where->slurm_job ? "Slurm" : "PBS";
    if (hosts->count == 0)
        return complain(STATUS_FAILED, "the scheduler knows job %s, but it is not running", name);
    struct buf trouble = {0};
    enum status status = STATUS_NOT_HERE;
    for (size_t i = 0; i < hosts->count && i < MOST_HOSTS_TRIED && status == STATUS_NOT_HERE; i++)
        status = run_on(loop, where, hosts->items[i].name, command,
                        (uint64_t)budget_ms + SCHEDULER_PATIENCE_MS, &trouble);
    if (status == STATUS_NOT_HERE)
        status = complain(STATUS_FAILED, "found no mpiexec of yours in %s job %s%s", scheduler,
                          name, buf_text(&trouble));
    buf_free(&trouble);
    return status;
}

/* "17", "17_3", "17.0", "17[3].server": nothing that squeue or qstat could take for an option. */
static bool looks_like_scheduler_id(const char *name)
{
    uint32_t number;
    return scan_u32(&name, &number) && strchr("._[", *name) && !strpbrk(name, ", \t\n");
}

enum status scheduler_relay(struct event_base *loop, const char *name, bool add_name,
                            const struct options *options)
{
    struct whereabouts where = {0};
    if (looks_like_scheduler_id(name))
        ask_slurm(loop, name, &where);
    if (looks_like_scheduler_id(name) && !where.known)
        ask_pbs(loop, name, &where);
    if (!where.known)
        return STATUS_NOT_HERE;

    struct error error;
    struct strlist command = {0};
    char *self = os_sibling_program("iolaus", &error);
    strlist_add(&command, self ? self : "iolaus");
    strlist_add(&command, options->argv[0]);
    strlist_add(&command, "--relayed");
    if (add_name)
        strlist_add(&command, name);
    for (char **word = options->argv + 1; *word; word++)
        strlist_add(&command, *word);
    enum status status = visit(loop, &where, name, &command, options->query.budget_ms);

    strlist_free(&command);
    free(self);
    free(where.slurm_job);
    cluster_free(&where.cluster);
    return status;
}
