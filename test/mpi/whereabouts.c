/* Prints what the launcher told MPI of this rank's place. */
#include <mpi.h>
#include <stdio.h>

static int attribute(int key)
{
    int found, *value;
    MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
    return found ? *value : -1;
}

int main(int argc, char **argv)
{
    int rank, size, neighbours;
    MPI_Comm node;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &neighbours);
    MPI_Comm_free(&node);
    printf("rank %d of %d: program %d, universe %d, %d on its node\n", rank, size,
           attribute(MPI_APPNUM), attribute(MPI_UNIVERSE_SIZE), neighbours);
    return MPI_Finalize();
}
