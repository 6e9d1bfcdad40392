/* Prints "rank R of N", makes the file ready.R, and then reduces until a file "stop" appears. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, size, stop = 0;
    char name[32];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    printf("rank %d of %d\n", rank, size);
    fflush(stdout);
    snprintf(name, sizeof name, "ready.%d", rank);
    FILE *ready = fopen(name, "w");
    if (!ready)
        MPI_Abort(MPI_COMM_WORLD, 99);
    else
        fclose(ready);
    while (!stop) {
        int seen = access("stop", F_OK) == 0;
        MPI_Allreduce(&seen, &stop, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
        usleep(20000); /* MPI spins while it waits, and tests share the cores */
    }
    MPI_Finalize();
    return 0;
}
