/* wireup SIZE GETS: a raw PMI-1 client in a job of SIZE ranks. It puts one value of 200 bytes,
 * passes the barrier, and gets and checks the values of GETS ranks, spread evenly over the job. */
#include "bench/workload.h"

#include <stdarg.h>
#include <string.h>

enum { VALUE_SIZE = 200, LINE_SIZE = 2048, NAME_SIZE = 256 };

struct client {
    int fd;
    char reply[LINE_SIZE];
};

/* One write and, as a rule, one read. The reply's newline becomes a space, which ends each word. */
__attribute__((format(printf, 2, 3))) static void ask(struct client *client, const char *format,
                                                      ...)
{
    char request[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(request, sizeof request, format, arguments);
    va_end(arguments);
    write_all(client->fd, request, (size_t)length);

    size_t size = 0;
    do {
        ssize_t got = read(client->fd, client->reply + size, LINE_SIZE - 1 - size);
        require(got > 0, "the PMI server hung up, or its reply is too long");
        size += (size_t)got;
    } while (client->reply[size - 1] != '\n');
    client->reply[size - 1] = ' ';
    client->reply[size] = '\0';
}

static const char *after(const struct client *client, const char *text)
{
    const char *found = strstr(client->reply, text);
    require(found, client->reply);
    return found + strlen(text);
}

static void make_value(char *value, long rank)
{
    memset(value, 'a' + (int)(rank % 26), VALUE_SIZE);
    for (int i = 0; i < 8; i++, rank /= 10)
        value[i] = (char)('0' + rank % 10);
}

int main(int argc, char **argv)
{
    require(argc == 3, "usage: wireup SIZE GETS");
    long size = count_in(argv[1], "SIZE must be a number");
    long gets = count_in(argv[2], "GETS must be a number");
    long rank = count_in(getenv("PMI_RANK"), "PMI_RANK is not set");
    require(size > 0 && size == count_in(getenv("PMI_SIZE"), "PMI_SIZE is not set"),
            "the job has another size");
    struct client client = {.fd = (int)count_in(getenv("PMI_FD"), "PMI_FD is not set")};
    char name[NAME_SIZE + 1], value[VALUE_SIZE + 1] = "";

    ask(&client, "cmd=init pmi_version=1 pmi_subversion=1\n");
    after(&client, " rc=0 ");
    ask(&client, "cmd=get_my_kvsname\n");
    require(sscanf(after(&client, " kvsname="), "%256s", name) == 1, client.reply);
    make_value(value, rank);
    ask(&client, "cmd=put kvsname=%s key=card-%ld value=%s\n", name, rank, value);
    after(&client, " rc=0 ");
    ask(&client, "cmd=barrier_in\n");
    after(&client, "cmd=barrier_out ");
    for (long i = 0; i < gets; i++) {
        long peer = (rank + i * size / gets) % size;
        ask(&client, "cmd=get kvsname=%s key=card-%ld\n", name, peer);
        make_value(value, peer);
        const char *got = after(&client, " value=");
        require(strncmp(got, value, VALUE_SIZE) == 0 && got[VALUE_SIZE] == ' ', "a value is wrong");
    }
    ask(&client, "cmd=finalize\n");
    after(&client, "cmd=finalize_ack ");
    return 0;
}
