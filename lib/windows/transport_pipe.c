/* Overlapped pipes, made to tell readiness: a read of no bytes completes once there are some, and
 * leaves them in the kernel. So a stream holds no input, and a peek sees all that a rank wrote. */
#include "lib/windows/pipe.h"
#include "lib/windows/transport.h"
#include "lib/windows/waiter.h"

#include <stdlib.h>

enum { WRITE_SIZE = 64 << 10 };

struct operation {
    HANDLE pipe;
    OVERLAPPED request;
    struct waiter *waiter; /* made when first needed */
    bool pending;
};

struct pipe_transport {
    struct transport base;
    struct event_base *loop;
    struct operation input, output;
    HANDLE read_done;
    char *outgoing; /* belongs to the kernel while a write is pending */
};

static OVERLAPPED *operation_begin(struct pipe_transport *pipe, struct operation *operation,
                                   void (*completed)(void *arg))
{
    if (!operation->waiter)
        operation->waiter = waiter_new(pipe->loop, completed, pipe);
    operation->request = (OVERLAPPED){.hEvent = waiter_event(operation->waiter)};
    return &operation->request;
}

/* The event is set too by what completes at once, so a wake-up may be for nothing. */
static bool operation_is_over(const struct operation *operation)
{
    return operation->pending && HasOverlappedIoCompleted(&operation->request);
}

static void operation_cancel(struct operation *operation)
{
    if (operation->pending)
        pipe_cancel(operation->pipe, &operation->request);
    waiter_free(operation->waiter);
}

static ptrdiff_t pipe_available(struct transport *base)
{
    struct pipe_transport *pipe = (struct pipe_transport *)base;
    DWORD count;
    return PeekNamedPipe(pipe->input.pipe, NULL, 0, NULL, &count, NULL) ? (ptrdiff_t)count : -1;
}

static ptrdiff_t pipe_read(struct transport *base, void *bytes, size_t size)
{
    struct pipe_transport *pipe = (struct pipe_transport *)base;
    ptrdiff_t available = pipe_available(base);
    if (available <= 0)
        return available == 0 ? STREAM_AGAIN : STREAM_END;
    if (!pipe->read_done)
        pipe->read_done = xevent(true);
    OVERLAPPED request = {.hEvent = pipe->read_done};
    DWORD count = (DWORD)((size_t)available < size ? (size_t)available : size);
    if (!ReadFile(pipe->input.pipe, bytes, count, NULL, &request) &&
        GetLastError() != ERROR_IO_PENDING)
        return STREAM_END;
    /* The bytes are there, and we are their only reader. */
    if (!GetOverlappedResult(pipe->input.pipe, &request, &count, TRUE))
        return STREAM_END;
    return count > 0 ? (ptrdiff_t)count : STREAM_AGAIN;
}

static void on_input(void *arg)
{
    struct pipe_transport *pipe = arg;
    if (pipe->input.pending && !operation_is_over(&pipe->input))
        return;
    pipe->input.pending = false;
    pipe->base.readable(pipe->base.arg);
}

static void pipe_await_input(struct transport *base)
{
    static char nothing;
    struct pipe_transport *pipe = (struct pipe_transport *)base;
    if (pipe->input.pending)
        return;
    OVERLAPPED *request = operation_begin(pipe, &pipe->input, on_input);
    pipe->input.pending = !ReadFile(pipe->input.pipe, &nothing, 0, NULL, request) &&
                          GetLastError() == ERROR_IO_PENDING;
    if (!pipe->input.pending)
        SetEvent(request->hEvent);
}

static void on_output(void *arg)
{
    struct pipe_transport *pipe = arg;
    if (pipe->output.pending && operation_is_over(&pipe->output))
        pipe->base.writable(pipe->base.arg);
}

static bool pipe_write(struct transport *base, struct evbuffer *output)
{
    struct pipe_transport *pipe = (struct pipe_transport *)base;
    if (pipe->output.pending) {
        if (!operation_is_over(&pipe->output))
            return true;
        DWORD count;
        pipe->output.pending = false;
        base->in_flight = 0;
        if (!GetOverlappedResult(pipe->output.pipe, &pipe->output.request, &count, FALSE))
            return false;
    }
    if (!pipe->outgoing)
        pipe->outgoing = xmalloc(WRITE_SIZE);
    int count;
    while ((count = evbuffer_remove(output, pipe->outgoing, WRITE_SIZE)) > 0) {
        OVERLAPPED *request = operation_begin(pipe, &pipe->output, on_output);
        if (WriteFile(pipe->output.pipe, pipe->outgoing, (DWORD)count, NULL, request))
            continue;
        pipe->output.pending = GetLastError() == ERROR_IO_PENDING;
        base->in_flight = pipe->output.pending ? (size_t)count : 0;
        return pipe->output.pending;
    }
    return true;
}

static void pipe_free(struct transport *base)
{
    struct pipe_transport *pipe = (struct pipe_transport *)base;
    operation_cancel(&pipe->input);
    operation_cancel(&pipe->output);
    handle_close(pipe->input.pipe);
    if (pipe->output.pipe != pipe->input.pipe)
        handle_close(pipe->output.pipe);
    handle_close(pipe->read_done);
    free(pipe->outgoing);
    free(pipe);
}

struct transport *pipe_transport(struct event_base *loop, HANDLE in, HANDLE out)
{
    static const struct transport_ops ops = {pipe_available, pipe_read, pipe_await_input,
                                             pipe_write, pipe_free};
    struct pipe_transport *pipe = xmalloc(sizeof *pipe);
    *pipe = (struct pipe_transport){
        .base.ops = &ops, .loop = loop, .input.pipe = in, .output.pipe = out};
    return &pipe->base;
}
