/* Opens and closes two MPI sessions in turn, with no MPI_Init. Prints the world's size in each. */
#include <mpi.h>
#include <stdio.h>

int main(void)
{
    for (int round = 0; round < 2; round++) {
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
