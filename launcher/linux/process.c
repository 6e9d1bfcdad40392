/* One child that we started, from its start until it is reaped. */
#include "launcher/linux/family_private.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void lifeline_cut(struct lifeline *lifeline)
{
    LIST_REMOVE(lifeline, siblings);
    watch_free(lifeline->watch);
    free(lifeline);
}

static void on_lifeline_dropped(evutil_socket_t fd, short events, void *lifeline)
{
    lifeline_cut(lifeline);
}

/* Closing a lifeline kills whoever still holds it, and they are owed their -linger. The write end
 * of a pipe polls as an error once it has no reader. */
static void release_lifeline(struct family *family, int fd)
{
    if (poll(&(struct pollfd){.fd = fd}, 1, 0) == 1) {
        close(fd);
        return;
    }
    struct lifeline *lifeline = xmalloc(sizeof *lifeline);
    lifeline->watch = event_new(family->loop, fd, EV_READ, on_lifeline_dropped, lifeline);
    (void)event_add(lifeline->watch, NULL); /* else it is cut with the family */
    LIST_INSERT_HEAD(&family->lifelines, lifeline, siblings);
}

void process_reaped(struct process *process, const siginfo_t *info)
{
    struct family *family = process->family;
    table_remove(&family->living, &process->pid, sizeof process->pid);
    family->rank_count -= process->is_rank;
    family->unwatched_count -= !process->exit_watch;
    process->reaped = true;
    watch_free(process->exit_watch);
    if (process->lifeline >= 0)
        release_lifeline(family, process->lifeline);
    if (family->closed)
        timer_soon(family->rescan);

    if (process->abandoned)
        free(process);
    else if (process->exited && info->si_code == CLD_EXITED)
        process->exited(process->arg, (struct exit_status){.code = (uint32_t)info->si_status});
    else if (process->exited)
        process->exited(process->arg, (struct exit_status){.signal = info->si_status});
}

/* Pidfds become ready in the order of the deaths, which `wait` does not keep. */
static void on_pidfd(evutil_socket_t fd, short events, void *arg)
{
    struct process *process = arg;
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)process->pid, &info, WEXITED | WNOHANG) != 0)
        info = (siginfo_t){.si_code = CLD_KILLED, .si_status = SIGKILL};
    if (info.si_code != 0 && info.si_code != CLD_TRAPPED)
        process_reaped(process, &info);
    else /* a debugger has yet to let go of it, and SIGCHLD will say when */
        event_del(process->exit_watch);
}

struct process *process_start(struct family *family, const struct process_spec *spec,
                              struct start_error *why)
{
    struct spawned child;
    if (!spawn(&family->spawner, family->loop, spec, &child, why))
        return NULL;
    struct process *process = xmalloc(sizeof *process);
    *process = (struct process){.family = family,
                                .pid = child.pid,
                                .is_rank = spec->is_rank,
                                .lifeline = child.lifeline,
                                .exited = spec->exited,
                                .arg = spec->arg};
    process->exit_watch = watch_new(family->loop, child.pidfd, on_pidfd, process);
    table_put(&family->living, &process->pid, sizeof process->pid, process);
    family->rank_count += process->is_rank;
    family->unwatched_count += !process->exit_watch;
    return process;
}

uint32_t process_id(const struct process *process)
{
    return (uint32_t)process->pid;
}

void process_signal(struct process *process, int signal)
{
    if (!process->reaped)
        child_signal(process->pid, signal);
}

void process_free(struct process *process)
{
    if (!process || process->reaped) {
        free(process);
        return;
    }
    child_signal(process->pid, SIGKILL);
    process->abandoned = true;
}
