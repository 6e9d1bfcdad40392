/* Non-blocking sockets, which libevent can watch by itself. */
#include "lib/windows/transport.h"

#include <stdlib.h>

struct socket_transport {
    struct transport base;
    evutil_socket_t socket;
    struct event *input, *output;
};

static bool must_wait(void)
{
    return WSAGetLastError() == WSAEWOULDBLOCK;
}

static ptrdiff_t receive(struct transport *base, void *bytes, size_t size, int flags)
{
    struct socket_transport *transport = (struct socket_transport *)base;
    int count = recv(transport->socket, bytes, size < INT_MAX ? (int)size : INT_MAX, flags);
    if (count >= 0)
        return count;
    return must_wait() ? STREAM_AGAIN : STREAM_END;
}

static ptrdiff_t socket_read(struct transport *base, void *bytes, size_t size)
{
    return receive(base, bytes, size, 0);
}

static ptrdiff_t socket_available(struct transport *base)
{
    struct socket_transport *transport = (struct socket_transport *)base;
    u_long count;
    if (ioctlsocket(transport->socket, FIONREAD, &count) == 0 && count > 0)
        return (ptrdiff_t)count;
    char byte;
    ptrdiff_t peeked = receive(base, &byte, 1, MSG_PEEK);
    return peeked == STREAM_END ? -1 : peeked > 0;
}

static void socket_await_input(struct transport *base)
{
    event_add(((struct socket_transport *)base)->input, NULL);
}

static bool socket_write(struct transport *base, struct evbuffer *output)
{
    struct socket_transport *transport = (struct socket_transport *)base;
    while (evbuffer_get_length(output) > 0)
        if (evbuffer_write(output, transport->socket) < 0)
            return must_wait() && event_add(transport->output, NULL) == 0;
    return true;
}

static void socket_free(struct transport *base)
{
    struct socket_transport *transport = (struct socket_transport *)base;
    event_free(transport->input);
    event_free(transport->output);
    closesocket(transport->socket);
    free(transport);
}

static void on_ready(evutil_socket_t socket, short events, void *arg)
{
    struct transport *base = arg;
    (events & EV_READ ? base->readable : base->writable)(base->arg);
}

struct transport *socket_transport(struct event_base *loop, evutil_socket_t socket)
{
    static const struct transport_ops ops = {socket_available, socket_read, socket_await_input,
                                             socket_write, socket_free};
    struct socket_transport *transport = xmalloc(sizeof *transport);
    evutil_make_socket_nonblocking(socket);
    *transport = (struct socket_transport){
        .base.ops = &ops,
        .socket = socket,
        .input = event_new(loop, socket, EV_READ, on_ready, transport),
        .output = event_new(loop, socket, EV_WRITE, on_ready, transport),
    };
    return &transport->base;
}
