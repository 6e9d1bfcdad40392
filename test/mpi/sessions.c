/* sessions [COUNT]: opens and closes that many MPI sessions in turn, by default two, with no
 * MPI_Init. Prints the world's size in each. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 2;
    for (int round = 0; round < count; round++) {
        MPI_Session session;
        MPI_Group group;
        MPI_Comm world;
        int one = 1, size = 0;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
        MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
        MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &world);
        MPI_Allreduce(&one, &size, 1, MPI_INT, MPI_SUM, world);
        printf("session %d has %d\n", round, size);
        MPI_Comm_free(&world);
        MPI_Group_free(&group);
        MPI_Session_finalize(&session);
    }
    return 0;
}
