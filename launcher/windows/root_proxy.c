/* mpiexec holds the only handle of the job in which its proxy, and so everything else, runs. */
#include "launcher/guardian.h"
#include "launcher/windows/job_object.h"
#include "launcher/windows/spawn.h"
#include "lib/windows/pipe.h"

#include <stdlib.h>

enum {
    EXIT_PATIENCE_MS = 5000, /* the proxy has only its memory to free by then */
    POLL_MS = 5,
};

struct root_proxy {
    HANDLE job, process;
};

/* NULL if we have none. Two standard handles may be one, and a child's list takes each once. */
static HANDLE copy_standard_handle(DWORD which)
{
    HANDLE self = GetCurrentProcess(), original = GetStdHandle(which), copy;
    return handle_is_valid(original) &&
                   DuplicateHandle(self, original, self, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS)
               ? copy
               : NULL;
}

static bool run_proxy(struct root_proxy *root, HANDLE link, struct error *error)
{
    char *program = os_sibling_program("iolaus-proxy", error);
    if (!program)
        return false;
    char *handle = xasprintf("%llu", (unsigned long long)(uintptr_t)link);
    struct process_spec spec = {.program = program,
                                .argv = (char *[]){program, "--root", handle, NULL}};
    struct spawn spawn = {.spec = &spec,
                          .handles = {[SPAWN_STDOUT] = copy_standard_handle(STD_OUTPUT_HANDLE),
                                      [SPAWN_STDERR] = copy_standard_handle(STD_ERROR_HANDLE),
                                      [SPAWN_LINK] = link},
                          .outer_job = root->job};
    PROCESS_INFORMATION child;
    struct start_error why;
    if (spawn_process(&spawn, &child, &why)) {
        root->process = child.hProcess;
        CloseHandle(child.hThread);
    } else {
        error_set(error, "%s%s", why.error.text,
                  why.fault == START_NOT_FOUND ? "; keep it in the folder of mpiexec.exe" : "");
    }
    handle_close(spawn.handles[SPAWN_STDOUT]);
    handle_close(spawn.handles[SPAWN_STDERR]);
    free(handle);
    free(program);
    return root->process != NULL;
}

struct root_proxy *root_proxy_start(int (*proxy_main)(struct guardian *guardian, os_handle link),
                                    const struct ranges *kept, os_handle *link, struct error *error)
{
    struct root_proxy *root = xcalloc(1, sizeof *root);
    HANDLE ours = NULL, theirs = NULL;
    root->job = job_object_new(JOB_DIES_WITH_HANDLE, error);
    bool started =
        root->job && pipe_open(PIPE_LINK, &ours, &theirs, error) && run_proxy(root, theirs, error);
    handle_close(theirs);
    if (!started) {
        handle_close(ours);
        handle_close(root->job);
        free(root);
        return NULL;
    }
    *link = (os_handle)ours;
    return root;
}

struct exit_status root_proxy_finish(struct root_proxy *root)
{
    struct exit_status status = {.signal = SIGNAL_KILL};
    DWORD code;
    if (WaitForSingleObject(root->process, EXIT_PATIENCE_MS) == WAIT_OBJECT_0 &&
        GetExitCodeProcess(root->process, &code))
        status = (struct exit_status){.code = code};

    TerminateJobObject(root->job, START_FAILED);
    uint64_t deadline = os_now_ms() + UNKILLABLE_MS;
    while (!job_object_is_empty(root->job) && os_now_ms() < deadline)
        Sleep(POLL_MS);
    CloseHandle(root->process);
    CloseHandle(root->job);
    free(root);
    return status;
}
