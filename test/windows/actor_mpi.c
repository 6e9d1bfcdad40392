/* msmpi.dll is loaded when it is first needed, so that the other tests run without it and nothing
 * needs its SDK to build. */
#include "test/windows/actor.h"

#include <string.h>

/* MPICH's binary interface, which MS-MPI shares. */
enum {
    MPI_COMM_WORLD = 0x44000000,
    MPI_INT = 0x4c000405,
    MPI_SUM = 0x58000003,
    MPI_INFO_NULL = 0x1c000000,
    MPI_ERRORS_RETURN = 0x54000001,
    MPI_MAX_PORT_NAME = 256,
};

typedef void any_function(void);

static any_function *find(const char *name)
{
    HMODULE library = LoadLibraryW(L"msmpi.dll");
    FARPROC function = library ? GetProcAddress(library, name) : NULL;
    require(function, "load msmpi.dll");
    return (any_function *)function;
}

#define MPI(name, parameters, ...)                                                                 \
    ((int(*) parameters)find("MPI_" #name))(__VA_ARGS__) /* NOLINT(bugprone-macro-parentheses) */

static int sum_of(int value)
{
    int sum = 0;
    MPI(Allreduce, (void *, void *, int, int, int, int), &value, &sum, 1, MPI_INT, MPI_SUM,
        MPI_COMM_WORLD);
    return sum;
}

/* Prints "mpi RANK of SIZE sum N", where N is the sum of the ranks, counted from 1. */
void mpi_join(const char *unused)
{
    int rank = -1, size = 0;
    require(MPI(Init, (void *, void *), NULL, NULL) == 0, "MPI_Init");
    MPI(Comm_rank, (int, int *), MPI_COMM_WORLD, &rank);
    MPI(Comm_size, (int, int *), MPI_COMM_WORLD, &size);
    printf("mpi %d of %d sum %d\n", rank, size, sum_of(rank + 1));
}

static int look_up(char *port)
{
    return MPI(Lookup_name, (const char *, int, char *), "meeting", MPI_INFO_NULL, port);
}

void mpi_names(const char *unused)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI(Comm_set_errhandler, (int, int), MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (actor_rank == 0)
        MPI(Publish_name, (const char *, int, const char *), "meeting", MPI_INFO_NULL, "pier 9");
    sum_of(0);
    require(look_up(port) == 0 && strcmp(port, "pier 9") == 0, "a published name is found");
    sum_of(0);
    if (actor_rank == 0)
        MPI(Unpublish_name, (const char *, int, const char *), "meeting", MPI_INFO_NULL, port);
    sum_of(0);
    require(look_up(port) != 0, "an unpublished name is not");
}

void mpi_spin(const char *unused)
{
    for (;;)
        require(sum_of(1) == (int)actor_world_size, "MPI_Allreduce");
}

void mpi_abort(const char *code)
{
    MPI(Abort, (int, int), MPI_COMM_WORLD, (int)number_in(code));
}

void mpi_blunder(const char *unused)
{
    MPI(Barrier, (int), MPI_INT);
}

void mpi_leave(const char *unused)
{
    require(MPI(Finalize, (void)) == 0, "MPI_Finalize");
}
