/* quit RANK HOW NUMBER: that rank prints "rank R of N quits" and leaves while the rest wait for it.
 * HOW is abort (MPI_Abort), exit (with no MPI_Finalize) or raise (a signal).
 * If there is a FIFO called `gate`, it leaves only once that is opened. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void quit(const char *how, int number)
{
    if (strcmp(how, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, number);
    if (strcmp(how, "raise") == 0) {
        signal(number, SIG_DFL); /* MPI libraries catch some, to print a backtrace */
        raise(number);
    }
    exit(number);
}

int main(int argc, char **argv)
{
    int rank, size;
    if (argc != 4)
        return 99;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == strtol(argv[1], NULL, 10)) {
        printf("rank %d of %d quits\n", rank, size);
        fflush(stdout);
        FILE *gate = fopen("gate", "r");
        if (gate)
            fclose(gate);
        quit(argv[2], (int)strtol(argv[3], NULL, 10));
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
