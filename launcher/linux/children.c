#include "launcher/linux/children.h"

#include "launcher/linux/kernel.h"
#include "lib/buf.h"
#include "lib/os.h"
#include "lib/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NAMED_PIDS = 3 };

bool kernel_is_plain(void)
{
    return text_equal(getenv("IOLAUS_PORTABLE"), "1");
}

/* Reads /proc/PID/NAME whole. */
static bool read_proc(pid_t pid, const char *name, struct buf *text)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t length;
    while ((length = read(fd, buf_reserve(text, 4096), 4096)) > 0)
        buf_commit(text, (size_t)length);
    close(fd);
    return length == 0;
}

/* The value after `label` in /proc/PID/status, or 0. */
static unsigned long long status_field(pid_t pid, const char *label, int base)
{
    struct buf status = {0};
    const char *field = read_proc(pid, "status", &status) ? strstr(buf_text(&status), label) : NULL;
    unsigned long long value = field ? strtoull(field + strlen(label), NULL, base) : 0;
    buf_free(&status);
    return value;
}

static bool is_child(pid_t pid, pid_t parent)
{
    siginfo_t info;
    if (parent == getpid()) /* much the cheaper way */
        return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
    return (pid_t)status_field(pid, "\nPPid:", 10) == parent;
}

static void scan_for_children(pid_t parent, struct pids *children)
{
    DIR *processes = opendir("/proc");
    if (!processes)
        return;
    uint32_t pid;
    for (struct dirent *entry; (entry = readdir(processes));)
        if (parse_u32(entry->d_name, &pid) && is_child((pid_t)pid, parent))
            *ARRAY_APPEND(children->items, children->count) = (pid_t)pid;
    closedir(processes);
}

struct pids children_of(pid_t parent)
{
    struct pids children = {0};
    struct buf list = {0};
    char name[32];
    snprintf(name, sizeof name, "task/%d/children", parent);
    if (!kernel_is_plain() && read_proc(parent, name, &list)) {
        uint32_t pid;
        for (const char *at = buf_text(&list); scan_u32(&at, &pid); at += *at == ' ')
            *ARRAY_APPEND(children.items, children.count) = (pid_t)pid;
    } else {
        scan_for_children(parent, &children);
    }
    buf_free(&list);
    return children;
}

bool have_children(void)
{
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void child_signal(pid_t child, int signal)
{
    if (child <= 1)
        return;
    /* What cannot be signalled (a set-id program) is named when it outlasts the sweep. */
    (void)kill(-child, signal);
    if (getpgid(child) != child)
        (void)kill(child, signal);
}

bool child_is_stopped(pid_t child)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)child, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}

bool child_ignores(pid_t child, int signal)
{
    return status_field(child, "\nSigIgn:", 16) >> (signal - 1) & 1;
}

char *process_name(pid_t pid)
{
    struct buf name = {0};
    if (read_proc(pid, "comm", &name) && name.length > 0)
        name.data[name.length - 1] = '\0'; /* the newline */
    return buf_release(&name);
}

char *pids_describe(const struct pids *pids)
{
    struct buf text = {0};
    for (size_t i = 0; i < pids->count && i < NAMED_PIDS; i++) {
        char *name = process_name(pids->items[i]);
        buf_printf(&text, "%s%s (pid %d)", i ? ", " : "", name, pids->items[i]);
        free(name);
    }
    if (pids->count > NAMED_PIDS)
        buf_printf(&text, " and %zu more", pids->count - NAMED_PIDS);
    return buf_release(&text);
}

struct pids children_sweep(unsigned patience_ms)
{
    uint64_t deadline = os_now_ms() + patience_ms;
    for (;;) {
        pid_t reaped;
        while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0)
            deadline = os_now_ms() + patience_ms;
        if (reaped < 0 && errno == ECHILD)
            return (struct pids){0};
        struct pids children = children_of(getpid());
        for (size_t i = 0; i < children.count; i++)
            child_signal(children.items[i], SIGKILL);
        if (os_now_ms() > deadline)
            return children;
        free(children.items);
        await_child_event();
    }
}

void children_sweep_or_complain(void)
{
    struct pids stuck = children_sweep(UNKILLABLE_MS);
    if (stuck.count > 0) {
        char *who = pids_describe(&stuck), *printable = text_printable(who), *host = os_host_name();
        os_complain("mpiexec: " UNKILLABLE_FORMAT "\n", printable, host);
        free(host);
        free(printable);
        free(who);
    }
    free(stuck.items);
}

void await_child_event(void)
{
    sigset_t child_events;
    sigemptyset(&child_events);
    sigaddset(&child_events, SIGCHLD);
    (void)sigtimedwait(&child_events, NULL, &(struct timespec){0, RESCAN_MS * 1000000L});
}

void close_descriptors(unsigned first, unsigned last)
{
    if (first > last || (!kernel_is_plain() && syscall(SYS_close_range, first, last, 0) == 0))
        return;
    DIR *open_ones = opendir("/proc/self/fd");
    if (!open_ones)
        return;
    uint32_t fd;
    for (struct dirent *entry; (entry = readdir(open_ones));)
        if (parse_u32(entry->d_name, &fd) && fd >= first && fd <= last &&
            (int)fd != dirfd(open_ones))
            close((int)fd);
    closedir(open_ones);
}
