/* What the tests of iolaus-tests.exe share. It runs the programs that lie beside it. Each test has
 * an empty working directory, with a space and Japanese in its name. */
#pragma once

#include "lib/windows/win32.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
/* Options for two nodes, both of which are this machine. */
#define TWO_NODES "-launcher", "windows", "-launcher-exec", "ACTOR", "-hosts", "node1,node2"

enum { DEADLINE_MS = 30000 }; /* of any one wait */

struct test {
    const char *name;
    void (*run)(void);
};

/* Each list ends with a test that has no name. */
extern const struct test ending_tests[], running_tests[], mpi_tests[];

/* A failed check fails the test, which goes on. */
bool check(bool ok, const char *format, ...) PRINTF_LIKE(2, 3);
void check_same(const char *actual, const char *expected);
void check_lines(const char *actual, const char *expected); /* in any order; `expected` is sorted */
void check_contains(const char *text, const char *part);

void write_file(const char *path, const void *bytes, size_t length);
struct buf read_file(const char *path); /* empty if there is none */

/* A program under test. The fields of the first group may be set before it starts. */
struct run {
    const char *program; /* one of ours; NULL: "mpiexec" */
    bool outside_job;    /* else it is in a job of ours, by which we see all that it starts */
    bool own_console;
    const char *input; /* a file; NULL: the null device */
    HANDLE output;     /* inheritable; NULL: it is kept in `out` */

    DWORD pid, status;
    struct buf out, err;

    unsigned serial;
    HANDLE process, job;
    HANDLE *watched;
    size_t watched_count;
};

/* The word "ACTOR" stands for the path of actor.exe. */
void run_start(struct run *run, const char *const *arguments);
/* Waits for a file that an actor makes, and returns its pid. run_finish then checks on it. */
DWORD run_await(struct run *run, const char *file);
DWORD run_proxy(struct run *run); /* likewise for mpiexec's child, which has started */
/* Waits for it to return, and checks that nothing that it started is left. */
void run_finish(struct run *run);
void run_check_status(const struct run *run, DWORD expected);
void run_to_end(struct run *run, DWORD expected_status, const char *const *arguments);
void run_free(struct run *run);

void taskkill(DWORD pid);
/* As the user would, on the console of a run that has its own. */
void send_console_event(const struct run *run, DWORD event);
int deliver_console_event(DWORD event, DWORD pid); /* in the process that it starts for that */
