#include "launcher/userio.h"

#include "launcher/linux/worker.h"
#include "lib/table.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    OPEN_FILES = 128,      /* more output files than this take turns */
    WRITE_SIZE = 64 << 10, /* at most, so that a slow reader's progress shows */
};

struct piece {
    STAILQ_ENTRY(piece) next;
    char *path;
    struct buf bytes;
    size_t written;
};

struct file {
    int fd; /* -1 while it has given up its turn */
};

struct writer {
    struct worker worker;
    struct event_base *loop;
    const struct writer_handler *handler;
    void *arg;
    int fd;
    bool may_try_at_once; /* it is a pipe, and the kernel has not refused RWF_NOWAIT */
    bool failure_told;
    struct timer *tell;

    /* Under the lock. */
    STAILQ_HEAD(, piece) queue;
    size_t backlog;
    struct buf spare; /* written, and kept for its capacity */
    struct error failure;
    int failure_number;

    /* The thread's. */
    struct table files, emptied; /* by path; by device and inode */
    struct file *open_files[OPEN_FILES];
    size_t opened;
};

static void set_failure(struct writer *writer, const char *path, int error)
{
    const char *standard = writer->fd == STDOUT_FILENO ? "stdout" : "stderr";
    error_set(&writer->failure, "cannot write to %s: %s", path ? path : standard, strerror(error));
    writer->failure_number = error;
}

/* A file is emptied once, however many paths name it. */
static bool empty_if_new(struct writer *writer, int fd)
{
    struct stat file;
    if (fstat(fd, &file) != 0)
        return false;
    uint64_t identity[] = {file.st_dev, file.st_ino};
    return !S_ISREG(file.st_mode) ||
           table_put(&writer->emptied, identity, sizeof identity, writer) || ftruncate(fd, 0) == 0;
}

/* Our own stdout or stderr, by another name, keeps what it has and its place in the file. */
static int open_path(struct writer *writer, const char *path)
{
    struct stat named, standard;
    bool exists = stat(path, &named) == 0;
    for (int fd = STDOUT_FILENO; exists && fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &standard) == 0 && standard.st_dev == named.st_dev &&
            standard.st_ino == named.st_ino && !S_ISCHR(named.st_mode))
            return fcntl(fd, F_DUPFD_CLOEXEC, 0);

    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0666);
    if (fd < 0 || empty_if_new(writer, fd))
        return fd;
    close(fd);
    return -1;
}

static int open_file(struct writer *writer, const char *path)
{
    struct file *file = table_get(&writer->files, path, strlen(path));
    if (file && file->fd >= 0)
        return file->fd;
    struct file **turn = &writer->open_files[writer->opened++ % OPEN_FILES];
    if (*turn) {
        int closed = close((*turn)->fd); /* NFS reports a full disk only now */
        (*turn)->fd = -1;
        *turn = NULL;
        if (closed != 0)
            return -1;
    }
    int fd = open_path(writer, path);
    if (fd < 0)
        return -1;
    if (!file) {
        file = xmalloc(sizeof *file);
        table_put(&writer->files, path, strlen(path), file);
    }
    *turn = file;
    return file->fd = fd;
}

static ssize_t write_some(struct writer *writer, const struct piece *piece)
{
    int fd = piece->path ? open_file(writer, piece->path) : writer->fd;
    size_t left = piece->bytes.length - piece->written;
    while (fd >= 0) {
        ssize_t length =
            write(fd, piece->bytes.data + piece->written, left < WRITE_SIZE ? left : WRITE_SIZE);
        if (length >= 0 || (errno != EAGAIN && errno != EINTR))
            return length;
        (void)poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1); /* another made it non-blocking */
    }
    return -1;
}

static void drop_first(struct writer *writer)
{
    struct piece *piece = STAILQ_FIRST(&writer->queue);
    STAILQ_REMOVE_HEAD(&writer->queue, next);
    writer->backlog -= piece->bytes.length - piece->written;
    buf_free(&writer->spare);
    writer->spare = piece->bytes;
    writer->spare.length = 0;
    free(piece->path);
    free(piece);
}

static void work(struct worker *worker)
{
    struct writer *writer = (struct writer *)worker;
    while (!worker->dismissed) {
        struct piece *piece = STAILQ_FIRST(&writer->queue);
        if (!piece) {
            pthread_cond_wait(&worker->wanted, &worker->lock);
            continue;
        }
        if (!writer->failure_number) {
            pthread_mutex_unlock(&worker->lock);
            ssize_t length = write_some(writer, piece);
            int error = errno;
            pthread_mutex_lock(&worker->lock);
            if (length < 0)
                set_failure(writer, piece->path, error);
            piece->written += length < 0 ? 0 : (size_t)length;
            writer->backlog -= length < 0 ? 0 : (size_t)length;
        }
        if (writer->failure_number || piece->written == piece->bytes.length)
            drop_first(writer);
        worker_ring(worker);
    }
}

static void report(struct worker *worker)
{
    struct writer *writer = (struct writer *)worker;
    pthread_mutex_lock(&worker->lock);
    int failure = writer->failure_number;
    pthread_mutex_unlock(&worker->lock);
    if (failure && !writer->failure_told) {
        writer->failure_told = true;
        writer->handler->failed(writer->arg, writer->failure.text,
                                failure == EPIPE || failure == ECONNRESET);
    }
    writer->handler->progressed(writer->arg);
}

static void report_soon(void *worker)
{
    report(worker);
}

static void close_file(void *arg)
{
    struct file *file = arg;
    if (file->fd >= 0)
        close(file->fd);
    free(file);
}

static void destroy(struct worker *worker)
{
    struct writer *writer = (struct writer *)worker;
    while (!STAILQ_EMPTY(&writer->queue))
        drop_first(writer);
    buf_free(&writer->spare);
    table_free(&writer->files, close_file);
    table_free(&writer->emptied, NULL);
    free(writer);
}

struct writer *writer_new(struct event_base *loop, enum writer_target target,
                          const struct writer_handler *handler, void *arg)
{
    struct writer *writer = xmalloc(sizeof *writer);
    *writer = (struct writer){.loop = loop,
                              .handler = handler,
                              .arg = arg,
                              .fd = target == WRITE_STDOUT ? STDOUT_FILENO : STDERR_FILENO,
                              .tell = timer_new(loop, report_soon, writer)};
    worker_init(&writer->worker, work, report, destroy);
    STAILQ_INIT(&writer->queue);
    struct stat file;
    writer->may_try_at_once = fstat(writer->fd, &file) == 0 && S_ISFIFO(file.st_mode);
    return writer;
}

/* A pipe with room takes the bytes here and now, which saves waking the thread. */
static size_t try_at_once(struct writer *writer, const struct buf *bytes)
{
    ssize_t length =
        pwritev2(writer->fd, &(struct iovec){bytes->data, bytes->length}, 1, -1, RWF_NOWAIT);
    if (length < 0 && errno != EAGAIN)
        writer->may_try_at_once = false; /* a real error is the thread's to find */
    return length < 0 ? 0 : (size_t)length;
}

void writer_write(struct writer *writer, const char *path, struct buf *bytes)
{
    bool is_idle = writer_backlog(writer) == 0;
    size_t written = is_idle && !path && writer->may_try_at_once ? try_at_once(writer, bytes) : 0;
    if (written == bytes->length) {
        bytes->length = 0;
        return;
    }
    int error = worker_start(&writer->worker, writer->loop);
    pthread_mutex_lock(&writer->worker.lock);
    if (error && !writer->failure_number) {
        set_failure(writer, path, error);
        timer_soon(writer->tell);
    }
    if (writer->failure_number) {
        bytes->length = 0;
    } else {
        struct piece *piece = xmalloc(sizeof *piece);
        *piece = (struct piece){.path = xstrdup(path), .bytes = *bytes, .written = written};
        STAILQ_INSERT_TAIL(&writer->queue, piece, next);
        writer->backlog += bytes->length - written;
        *bytes = writer->spare;
        writer->spare = (struct buf){0};
    }
    pthread_mutex_unlock(&writer->worker.lock);
    pthread_cond_signal(&writer->worker.wanted);
}

size_t writer_backlog(struct writer *writer)
{
    pthread_mutex_lock(&writer->worker.lock);
    /* Until a failure has been told, the work is not done. */
    size_t backlog = writer->backlog + (writer->failure_number && !writer->failure_told);
    pthread_mutex_unlock(&writer->worker.lock);
    return backlog;
}

void writer_free(struct writer *writer)
{
    if (!writer)
        return;
    timer_free(writer->tell);
    worker_dismiss(&writer->worker);
}
