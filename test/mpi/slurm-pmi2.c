/* A program on Slurm's libpmi2, with no MPI. Its values hold semicolons, which that client doubles.
 *
 * Every rank prints what the next one put, and what the first of its node did. With "spawn" it
 * spawns two of this program instead, which print what they were left. With "abort" it aborts.
 */
#include <slurm/pmi2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(int status, const char *what)
{
    if (status == PMI2_SUCCESS)
        return;
    fprintf(stderr, "%s failed with %d\n", what, status);
    exit(1);
}

static void print_value(const char *key)
{
    char value[PMI2_MAX_VALLEN];
    int length;
    check(PMI2_KVS_Get(NULL, PMI2_ID_NULL, key, value, sizeof value, &length), key);
    printf("%s is %s\n", key, value);
}

static void exchange(int rank, int size)
{
    char key[PMI2_MAX_KEYLEN], value[PMI2_MAX_VALLEN];
    snprintf(key, sizeof key, "card%d", rank);
    snprintf(value, sizeof value, "a;b=%d;", rank);
    check(PMI2_KVS_Put(key, value), "put");
    check(PMI2_KVS_Fence(), "fence");
    snprintf(key, sizeof key, "card%d", (rank + 1) % size);
    print_value(key);

    int found;
    const char *local_rank = getenv("MPI_LOCALRANKID");
    if (local_rank && strcmp(local_rank, "0") == 0)
        check(PMI2_Info_PutNodeAttr("leader", value), "node put");
    check(PMI2_Info_GetNodeAttr("leader", value, sizeof value, &found, 1), "node get");
    printf("leader is %s\n", found ? value : "unknown");
}

static void use_name(void)
{
    char port[PMI2_MAX_VALLEN];
    check(PMI2_Nameserv_publish("sea", NULL, "x;y"), "publish");
    check(PMI2_Nameserv_lookup("sea", NULL, port, sizeof port), "lookup");
    check(PMI2_Nameserv_unpublish("sea", NULL), "unpublish");
    printf("sea is %s\n", port);
}

static void spawn(const char *program)
{
    const char *arguments[] = {"x;y=z", NULL}, **argument_lists[] = {arguments};
    struct MPID_Info pair = {.key = "legacy", .value = "p;q"};
    const struct MPID_Info *preput[] = {&pair}, *infos[] = {NULL};
    int argument_counts[] = {1}, sizes[] = {2}, info_counts[] = {0}, errors[2];
    char job[PMI2_MAX_VALLEN];
    check(PMI2_Job_Spawn(1, &program, argument_counts, argument_lists, sizes, info_counts, infos, 1,
                         preput, job, sizeof job, errors),
          "spawn");
}

int main(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : "";
    int spawned, size, rank, appnum;
    check(PMI2_Init(&spawned, &size, &rank, &appnum), "init");
    if (spawned) {
        printf("child %d of %d, given %s\n", rank, size, word);
        print_value("legacy");
    } else if (strcmp(word, "spawn") == 0) {
        spawn(argv[0]);
    } else if (strcmp(word, "abort") == 0) {
        PMI2_Abort(1, "no; more");
    } else {
        exchange(rank, size);
        if (rank == 0)
            use_name();
    }
    check(PMI2_Finalize(), "finalize");
    return 0;
}
