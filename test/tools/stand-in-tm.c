/* A stand-in for PBS's task manager library, which pbs.bats builds as libpbs.so.0. It behaves as
 * OpenPBS 23.06 was seen to. The MOM is a loop in pbs.bats: it reads the number of a task from
 * $MOM/requests, runs $MOM/N.task, and writes $MOM/N.status. */
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BAD_ENVIRONMENT = 17005, NOT_FOUND = 17006, BAD_INIT = 17007, EVENTS_MAX = 64 };

int tm_init(void *unused, void *roots);
int tm_nodeinfo(int **nodes, int *count);
int tm_spawn(int argc, char **argv, char **environment, int node, unsigned *task, int *event);
int tm_obit(unsigned task, int *status, int *event);
int tm_poll(int no_event, int *event, int wait, int *failure);
int tm_finalize(void);

/* Like the real one, it fills in a request's output only when the event is polled. */
static struct request {
    unsigned task, *id;
    int *status;
} requests[EVENTS_MAX];
static int request_count, node_count;

static FILE *open_at_mom(unsigned task, const char *name, const char *mode)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%.0u%s", getenv("MOM"), task, name);
    return fopen(path, mode);
}

int tm_init(void *unused, void *roots)
{
    if (node_count > 0)
        return BAD_INIT;
    FILE *nodes = getenv("PBS_JOBCOOKIE") ? open_at_mom(0, "nodes", "r") : NULL;
    if (!nodes)
        return BAD_ENVIRONMENT;
    for (int byte; (byte = getc(nodes)) != EOF;)
        node_count += byte == '\n';
    fclose(nodes);
    return 0;
}

int tm_nodeinfo(int **nodes, int *count)
{
    *count = node_count;
    *nodes = calloc((size_t)node_count, sizeof **nodes);
    for (int i = 0; *nodes && i < node_count; i++)
        (*nodes)[i] = i;
    return 0;
}

static int add_request(struct request request, int *event)
{
    *event = ++request_count;
    requests[*event] = request;
    return 0;
}

int tm_spawn(int argc, char **argv, char **environment, int node, unsigned *task, int *event)
{
    if (node < 0 || node >= node_count)
        return NOT_FOUND;
    unsigned number = (unsigned)getpid() * EVENTS_MAX + (unsigned)request_count;
    FILE *words = open_at_mom(number, ".task", "w");
    for (; *environment; environment++)
        fprintf(words, "%s%c", *environment, '\0');
    for (int i = 0; i < argc; i++)
        fprintf(words, "%s%c", argv[i], '\0');
    fclose(words);
    FILE *mom = open_at_mom(0, "requests", "w");
    fprintf(mom, "%u %d\n", number, node);
    fclose(mom);
    return add_request((struct request){.task = number, .id = task}, event);
}

int tm_obit(unsigned task, int *status, int *event)
{
    return task ? add_request((struct request){.task = task, .status = status}, event) : NOT_FOUND;
}

static bool complete(const struct request *request)
{
    if (request->id) {
        *request->id = request->task;
        return true;
    }
    char line[16];
    FILE *file = open_at_mom(request->task, ".status", "r");
    bool ended = file && fgets(line, sizeof line, file);
    if (ended)
        *request->status = (int)strtol(line, NULL, 10);
    if (file)
        fclose(file);
    return ended;
}

int tm_poll(int no_event, int *event, int wait, int *failure)
{
    *failure = 0;
    for (bool pending = true; pending; usleep(10000)) {
        pending = false;
        for (*event = 1; *event <= request_count; ++*event) {
            struct request *request = &requests[*event];
            pending |= request->task != 0;
            if (request->task && complete(request)) {
                request->task = 0;
                return 0;
            }
        }
        *event = 0;
        if (pending && !wait)
            return 0;
    }
    return NOT_FOUND;
}

int tm_finalize(void)
{
    return 0;
}
