/* Prints "rank R of N", makes the file ready.R, and then reduces until a file "stop" appears. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

/* A blocking call would spin while another rank is stopped or cut off, and tests share cores. */
static int any_rank(int mine)
{
    int any;
    MPI_Request request;
    MPI_Iallreduce(&mine, &any, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
    for (int done = 0; !done; usleep(5000))
        MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return any;
}

int main(int argc, char **argv)
{
    int rank, size;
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
    while (!any_rank(access("stop", F_OK) == 0))
        continue;
    MPI_Finalize();
    return 0;
}
