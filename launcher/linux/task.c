#include "launcher/linux/task.h"

#include "launcher/control.h"
#include "lib/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool task_file(uint32_t id, const char *name, char *text, size_t size)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/%u/%s", id, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t length = read(fd, text, size - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

bool task_read(uint32_t id, struct task *task)
{
    /* Fields, numbered as in proc(5). */
    enum { PARENT = 4, FIRST_TIME = 14, LAST_TIME = 17, RESIDENT_PAGES = 24 };
    char text[1024];
    if (!task_file(id, "stat", text, sizeof text))
        return false;
    char *name = strchr(text, '('), *at = strrchr(text, ')'); /* a name may hold anything */
    if (!name || !at || strlen(at) < 3)
        return false;
    *task = (struct task){.state = at[2]};
    snprintf(task->name, sizeof task->name, "%.*s", (int)(at - name - 1), name + 1);

    uint64_t ticks = 0;
    at += 3;
    for (int field = PARENT; field <= RESIDENT_PAGES; field++) {
        uint64_t value = strtoull(at, &at, 10);
        if (field == PARENT)
            task->parent = (uint32_t)value;
        else if (field >= FIRST_TIME && field <= LAST_TIME)
            ticks += value;
        else if (field == RESIDENT_PAGES)
            task->memory_bytes = value * (uint64_t)sysconf(_SC_PAGESIZE);
    }
    task->cpu_ms = ticks * 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
    return true;
}

void task_threads(uint32_t pid, struct ranges *threads)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/task", pid);
    DIR *directory = opendir(path);
    if (!directory)
        return;
    uint32_t id;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (parse_u32(entry->d_name, &id))
            ranges_add(threads, id, id + 1);
    closedir(directory);
}

/* Only the children of a main thread, which is where shells and other wrappers fork. */
void task_lineage(uint32_t pid, struct lineage *lineage)
{
    lineage->pids[0] = pid;
    lineage->count = 1;
    for (size_t i = 0; i < lineage->count; i++) {
        char name[32], text[4096];
        snprintf(name, sizeof name, "task/%u/children", lineage->pids[i]);
        if (!task_file(lineage->pids[i], name, text, sizeof text))
            continue;
        uint32_t child;
        for (const char *at = text;
             lineage->count < COUNT_OF(lineage->pids) && scan_u32(&at, &child) && *at++ == ' ';)
            lineage->pids[lineage->count++] = child;
    }
}

static enum activity activity_of(char state)
{
    switch (state) {
    case 'R':
        return ACTIVITY_RUNNING;
    case 'D':
        return ACTIVITY_DISK_WAIT;
    case 'T':
    case 't':
        return ACTIVITY_STOPPED;
    case 'Z':
    case 'X':
        return ACTIVITY_EXITED;
    default:
        return ACTIVITY_SLEEPING;
    }
}

struct usage usage_of(uint32_t pid)
{
    struct usage usage = {0};
    struct lineage lineage;
    task_lineage(pid, &lineage);
    for (size_t i = 0; i < lineage.count; i++) {
        struct task task;
        if (!task_read(lineage.pids[i], &task))
            continue;
        usage.cpu_ms += task.cpu_ms;
        usage.memory_bytes += task.memory_bytes;
        if (activity_of(task.state) > usage.activity)
            usage.activity = activity_of(task.state);
    }
    return usage;
}
