/* spawn [-rounds N] [[KEY=VALUE]... COUNT PROGRAM [ARGUMENT]... [+ ...]]
 *
 * Spawns the programs, with those info keys, and prints "spawned N" or "spawn failed". The children
 * have to be this program in the end. Each prints who it is, and may spawn in its turn. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_COMMANDS = 8 };

struct commands {
    int count;
    char *programs[MAX_COMMANDS];
    char **arguments[MAX_COMMANDS];
    int sizes[MAX_COMMANDS];
    MPI_Info infos[MAX_COMMANDS];
};

static void read_commands(char **words, struct commands *commands)
{
    for (int i = 0; *words && i < MAX_COMMANDS; commands->count = ++i) {
        MPI_Info_create(&commands->infos[i]);
        for (char *equals; (equals = strchr(*words, '=')); words++) {
            *equals = '\0';
            MPI_Info_set(commands->infos[i], *words, equals + 1);
        }
        commands->sizes[i] = (int)strtol(*words++, NULL, 10);
        commands->programs[i] = *words++;
        commands->arguments[i] = words;
        while (*words && strcmp(*words, "+") != 0)
            words++;
        if (*words)
            *words++ = NULL;
    }
}

/* Returns the size of the other group, as counted by messages from each of its ranks. */
static int count_others(MPI_Comm both)
{
    int one = 1, others = 0;
    MPI_Allreduce(&one, &others, 1, MPI_INT, MPI_SUM, both);
    return others;
}

static void spawn(struct commands *c, int rank)
{
    MPI_Comm children;
    int failure =
        c->count == 1
            ? MPI_Comm_spawn(c->programs[0], c->arguments[0], c->sizes[0], c->infos[0], 0,
                             MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE)
            : MPI_Comm_spawn_multiple(c->count, c->programs, c->arguments, c->sizes, c->infos, 0,
                                      MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
    if (failure) {
        puts("spawn failed");
        return;
    }
    int count = count_others(children);
    if (rank == 0)
        printf("spawned %d\n", count);
    MPI_Comm_disconnect(&children);
}

static void greet(MPI_Comm parent, int rank)
{
    int size, found, *appnum;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &appnum, &found);
    printf("child %d of %d, program %d, parents %d\n", rank, size, found ? *appnum : -1,
           count_others(parent));
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Comm parent;
    setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL)
        greet(parent, rank);

    long rounds = 1;
    if (argc > 2 && strcmp(argv[1], "-rounds") == 0) {
        rounds = strtol(argv[2], NULL, 10);
        argv += 2;
    }
    struct commands commands = {0};
    read_commands(argv + 1, &commands);
    for (long round = 0; commands.count && round < rounds; round++)
        spawn(&commands, rank);
    for (int i = 0; i < commands.count; i++)
        MPI_Info_free(&commands.infos[i]);

    if (parent != MPI_COMM_NULL)
        MPI_Comm_disconnect(&parent);
    return MPI_Finalize();
}
