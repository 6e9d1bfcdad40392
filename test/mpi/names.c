/* names: on two ranks, takes a name through its life, and prints what rank 1 sees.
 * names accept NAME: publishes a port, makes the file "published", and accepts one job.
 * names connect NAME: connects to that job. Both print the size of the other. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static void look_up(int rank, const char *name)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        puts(MPI_Lookup_name(name, MPI_INFO_NULL, port) == MPI_SUCCESS ? port : "unknown");
    MPI_Barrier(MPI_COMM_WORLD);
}

static int live_and_die(int rank)
{
    static const char name[] = "ocean", port[] = "tag#0$port#41$";
    look_up(rank, name);
    int failed = rank == 0 && MPI_Publish_name(name, MPI_INFO_NULL, port);
    look_up(rank, name);
    failed |= rank == 0 && MPI_Unpublish_name(name, MPI_INFO_NULL, port);
    look_up(rank, name);
    return failed;
}

static int meet(int rank, int accepts, const char *name)
{
    char port[MPI_MAX_PORT_NAME] = "";
    if (rank == 0 && accepts) {
        if (MPI_Open_port(MPI_INFO_NULL, port) || MPI_Publish_name(name, MPI_INFO_NULL, port))
            return 1;
        FILE *file = fopen("published", "w");
        if (!file || fclose(file))
            return 1;
    } else if (rank == 0 && MPI_Lookup_name(name, MPI_INFO_NULL, port)) {
        return 1;
    }
    MPI_Comm other;
    if ((accepts ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                                                       &other))
        return 1;
    int one = 1, size = 0;
    MPI_Allreduce(&one, &size, 1, MPI_INT, MPI_SUM, other);
    if (rank == 0)
        printf("met %d\n", size);
    return MPI_Comm_disconnect(&other);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (argc == 3 ? meet(rank, strcmp(argv[1], "accept") == 0, argv[2]) : live_and_die(rank))
        MPI_Abort(MPI_COMM_WORLD, 1);
    return MPI_Finalize();
}
