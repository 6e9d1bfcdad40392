/* Hangs: every rank but the one in argv[1] enters a barrier, and that one waits for a message.
 * Each prints "rank R of N" and makes the file ready.R just before. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, size, never;
    char name[32];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    dprintf(STDOUT_FILENO, "rank %d of %d\n", rank, size);
    snprintf(name, sizeof name, "ready.%d", rank);
    close(creat(name, 0666));
    if (rank != strtol(argv[1], NULL, 10))
        MPI_Barrier(MPI_COMM_WORLD);
    else
        MPI_Recv(&never, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
