/* Prints MPI_UNIVERSE_SIZE, or "unset". */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int found, *size;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &size, &found);
    if (found)
        printf("%d\n", *size);
    else
        puts("unset");
    return MPI_Finalize();
}
