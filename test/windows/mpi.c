/* Programs of Microsoft MPI. They need msmpi.dll: installed, on PATH or beside actor.exe. */
#include "test/windows/harness.h"

static void ranks_form_one_world(void)
{
    struct run run = {0};
    run_to_end(&run, 0,
               WORDS("-n", "3", "ACTOR", "mpi", "mpi-names", "mpi-leave", ":", "-n", "1", "ACTOR",
                     "mpi", "mpi-names", "mpi-leave"));
    check_lines(buf_text(&run.out),
                "mpi 0 of 4 sum 10\nmpi 1 of 4 sum 10\nmpi 2 of 4 sum 10\nmpi 3 of 4 sum 10\n");
    check_same(buf_text(&run.err), "");
    run_free(&run);
}

static void nodes_form_one_world(void)
{
    struct run run = {0};
    run_to_end(&run, 0, WORDS(TWO_NODES, "-n", "3", "ACTOR", "mpi", "mpi-names", "mpi-leave"));
    check_lines(buf_text(&run.out), "mpi 0 of 3 sum 6\nmpi 1 of 3 sum 6\nmpi 2 of 3 sum 6\n");
    run_free(&run);
}

static void abort_carries_its_code(void)
{
    struct run run = {0};
    run_to_end(&run, 70007,
               WORDS(TWO_NODES, "-n", "2", "ACTOR", "mpi", "1:mpi-abort=70007", "mpi-spin"));
    check_contains(buf_text(&run.err), "rank 1 ");
    check_contains(buf_text(&run.err), "MPI_Abort with code 70007");
    run_free(&run);
}

static void only_an_abort_of_the_users_can_succeed(void)
{
    struct run fatal = {0}, chosen = {0};
    run_to_end(&fatal, 1, WORDS("-n", "2", "ACTOR", "mpi", "1:mpi-blunder", "wait"));
    check_contains(buf_text(&fatal.err), "Fatal error in MPI_Barrier");
    run_to_end(&chosen, 0, WORDS("-n", "2", "ACTOR", "mpi", "1:mpi-abort=0", "wait"));
    run_free(&fatal);
    run_free(&chosen);
}

static void exit_without_finalize_fails(void)
{
    struct run run = {0};
    run_to_end(&run, 1, WORDS("-n", "2", "ACTOR", "mpi", "1:exit=0", "mpi-leave"));
    check_contains(buf_text(&run.err), "rank 1 ");
    run_free(&run);
}

static void taskkill_ends_busy_ranks(void)
{
    struct run run = {.outside_job = true};
    run_start(&run, WORDS("-localonly", "-n", "2", "ACTOR", "mpi", "ready", "mpi-spin"));
    run_await(&run, "ready.0");
    run_await(&run, "ready.1");
    run_proxy(&run);
    taskkill(run.pid);
    run_finish(&run);
    run_free(&run);
}

const struct test mpi_tests[] = {
    {"ranks-form-one-world", ranks_form_one_world},
    {"nodes-form-one-world", nodes_form_one_world},
    {"abort-carries-its-code", abort_carries_its_code},
    {"only-an-abort-of-the-users-can-succeed", only_an_abort_of_the_users_can_succeed},
    {"exit-without-finalize-fails", exit_without_finalize_fails},
    {"taskkill-ends-busy-ranks", taskkill_ends_busy_ranks},
    {0},
};
