/* Standard input, on a thread that may be stuck in a read for ever. So it is the thread that frees
 * the reader, if it gets to. */
#include "launcher/userio.h"

#include "lib/windows/blocking.h"
#include "lib/windows/waiter.h"

#include <stdlib.h>

enum { READ_SIZE = 64 << 10 };

struct stdin_reader {
    void (*arrived)(void *arg, const void *bytes, size_t length);
    void *arg;
    HANDLE requested;
    SRWLOCK lock;
    struct waiter *answered; /* under the lock; NULL once the loop has let go */
    size_t length;           /* these are the thread's from a request to its answer */
    char bytes[READ_SIZE];
};

/* False once the loop has let go. */
static bool is_wanted(struct stdin_reader *reader, bool answer)
{
    AcquireSRWLockExclusive(&reader->lock);
    bool wanted = reader->answered != NULL;
    if (wanted && answer)
        SetEvent(waiter_event(reader->answered));
    ReleaseSRWLockExclusive(&reader->lock);
    return wanted;
}

static DWORD WINAPI read_on_request(void *arg)
{
    struct stdin_reader *reader = arg;
    while (WaitForSingleObject(reader->requested, INFINITE) == WAIT_OBJECT_0 &&
           is_wanted(reader, false)) {
        reader->length = blocking_read(GetStdHandle(STD_INPUT_HANDLE), reader->bytes, READ_SIZE);
        if (!is_wanted(reader, true))
            break;
    }
    CloseHandle(reader->requested);
    free(reader);
    return 0;
}

static void on_answer(void *arg)
{
    struct stdin_reader *reader = arg;
    reader->arrived(reader->arg, reader->bytes, reader->length);
}

struct stdin_reader *stdin_reader_new(struct event_base *loop,
                                      void (*arrived)(void *arg, const void *bytes, size_t length),
                                      void *arg, struct error *error)
{
    struct stdin_reader *reader = xcalloc(1, sizeof *reader);
    reader->arrived = arrived;
    reader->arg = arg;
    reader->requested = xevent(false);
    InitializeSRWLock(&reader->lock);
    reader->answered = waiter_new(loop, on_answer, reader);
    CloseHandle(xthread(read_on_request, reader));
    return reader;
}

void stdin_reader_request(struct stdin_reader *reader)
{
    SetEvent(reader->requested);
}

void stdin_reader_free(struct stdin_reader *reader)
{
    if (!reader)
        return;
    AcquireSRWLockExclusive(&reader->lock);
    struct waiter *answered = reader->answered;
    reader->answered = NULL;
    SetEvent(reader->requested);
    ReleaseSRWLockExclusive(&reader->lock);
    waiter_free(answered);
}
