/* The interface has four operations, so its dispatch table is filled by hand and needs no IDL. */
#include "proxy/msmpi/rpc.h"

#include "lib/windows/user.h"
#include "lib/windows/waiter.h"

#include <rpc.h>
#include <stdlib.h>
#include <string.h>

enum {
    CONTEXT_SIZE = 20,
    /* Only an abort's text has no fixed size, and MS-MPI keeps that to some kilobytes. */
    REQUEST_MAX = 1 << 20,
    MOST_CALLS = 1 << 16, /* every rank may wait in a barrier */
};

struct rpc_call {
    struct rpc_call *next;
    struct msmpi_command command;
    struct buf reply;
    HANDLE answered;
};

/* RPC passes its functions no argument of ours. */
static struct {
    SRWLOCK lock;
    struct waiter *waiter;    /* NULL unless we serve */
    struct rpc_call *waiting; /* for the loop to take; a rank makes one call at a time */
    rpc_called_fn *called;
    void *arg;
} server = {.lock = SRWLOCK_INIT};

static bool caller_is_our_user(RPC_BINDING_HANDLE caller)
{
    if (RpcImpersonateClient(caller) != RPC_S_OK)
        return false;
    HANDLE token = NULL;
    bool opened = OpenThreadToken(GetCurrentThread(), TOKEN_QUERY, TRUE, &token);
    bool ours = RpcRevertToSelfEx(caller) == RPC_S_OK && opened && token_is_ours(token);
    handle_close(token);
    return ours;
}

static void admit(const RPC_MESSAGE *message)
{
    if (!caller_is_our_user(message->Handle))
        RpcRaiseException(RPC_S_ACCESS_DENIED);
}

static RPC_STATUS reply(RPC_MESSAGE *message, const void *bytes, size_t length)
{
    message->BufferLength = (unsigned)length;
    RPC_STATUS status = I_RpcGetBuffer(message);
    if (status == RPC_S_OK)
        memcpy(message->Buffer, bytes, length);
    return status;
}

static void raise_unless_ok(RPC_STATUS status)
{
    if (status != RPC_S_OK)
        RpcRaiseException(status);
}

/* Both answer with a context handle and a status of 0. Any handle but all zeros is an open one. */

static void RPC_ENTRY serve_open(RPC_MESSAGE *message)
{
    static const char opened[CONTEXT_SIZE + sizeof(DWORD)] = "\0\0\0\0iolaus";
    admit(message);
    raise_unless_ok(reply(message, opened, sizeof opened));
}

static void RPC_ENTRY serve_close(RPC_MESSAGE *message)
{
    static const char closed[CONTEXT_SIZE + sizeof(DWORD)];
    admit(message);
    raise_unless_ok(reply(message, closed, sizeof closed));
}

static bool hand_to_loop(struct rpc_call *call)
{
    AcquireSRWLockExclusive(&server.lock);
    bool serving = server.waiter != NULL;
    if (serving) {
        call->next = server.waiting;
        server.waiting = call;
        SetEvent(waiter_event(server.waiter));
    }
    ReleaseSRWLockExclusive(&server.lock);
    return serving;
}

static bool runs_under_wine(void)
{
    return GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version") != NULL;
}

static void RPC_ENTRY serve_command(RPC_MESSAGE *message)
{
    admit(message);
    struct rpc_call call = {0};
    if (!msmpi_decode(message->Buffer, message->BufferLength, runs_under_wine(), &call.command))
        RpcRaiseException(RPC_X_BAD_STUB_DATA);
    call.answered = xevent(true);
    RPC_STATUS status = RPC_S_NOT_LISTENING;
    if (hand_to_loop(&call) && WaitForSingleObject(call.answered, INFINITE) == WAIT_OBJECT_0)
        status = reply(message, call.reply.data, call.reply.length);
    CloseHandle(call.answered);
    buf_free(&call.reply);
    raise_unless_ok(status);
}

/* A command comes as either of two operations: the rank's side is asynchronous in one. */
static RPC_DISPATCH_FUNCTION operations[] = {serve_open, serve_command, serve_command, serve_close};
static RPC_DISPATCH_TABLE dispatch_table = {COUNT_OF(operations), operations, 0};
static RPC_SERVER_INTERFACE manager_interface = {
    .Length = sizeof(RPC_SERVER_INTERFACE),
    .InterfaceId = {{0x4fd29f8a, 0xd2e2, 0x485e, {0x9e, 0xb9, 0xad, 0x66, 0x10, 0x7a, 0x5d, 0x06}},
                    {1, 0}},
    /* NDR 2.0 */
    .TransferSyntax =
        {{0x8a885d04, 0x1ceb, 0x11c9, {0x9f, 0xe8, 0x08, 0x00, 0x2b, 0x10, 0x48, 0x60}}, {2, 0}},
    .DispatchTable = &dispatch_table,
};

static struct rpc_call *take_waiting(void)
{
    AcquireSRWLockExclusive(&server.lock);
    struct rpc_call *calls = server.waiting;
    server.waiting = NULL;
    ReleaseSRWLockExclusive(&server.lock);
    return calls;
}

static void on_calls(void *unused)
{
    for (struct rpc_call *call = take_waiting(), *next; call; call = next) {
        next = call->next;
        server.called(server.arg, call, &call->command);
    }
}

void rpc_answer(struct rpc_call *call, uint32_t error, const char *value)
{
    msmpi_encode_reply(&call->reply, call->command.type, error, value);
    SetEvent(call->answered);
}

static RPC_STATUS listen_on(const char *endpoint, SECURITY_DESCRIPTOR *access)
{
    wchar_t protocol[] = L"ncalrpc", *name = utf16_from(endpoint);
    RPC_STATUS status =
        RpcServerUseProtseqEpW(protocol, RPC_C_PROTSEQ_MAX_REQS_DEFAULT, name, access);
    free(name);
    if (status == RPC_S_OK)
        status = RpcServerRegisterAuthInfoW(NULL, RPC_C_AUTHN_WINNT, NULL, NULL);
    if (status == RPC_S_OK)
        status = RpcServerRegisterIf2(&manager_interface, NULL, NULL,
                                      RPC_IF_AUTOLISTEN | RPC_IF_ALLOW_LOCAL_ONLY, MOST_CALLS,
                                      REQUEST_MAX, NULL);
    return status;
}

bool rpc_start(struct event_base *loop, const char *endpoint, rpc_called_fn *called, void *arg,
               struct error *error)
{
    SECURITY_ATTRIBUTES *security = user_only(error);
    if (!security)
        return false;
    server.called = called;
    server.arg = arg;
    server.waiter = waiter_new(loop, on_calls, NULL);
    RPC_STATUS status = listen_on(endpoint, security->lpSecurityDescriptor);
    SetLastError((DWORD)status);
    return status == RPC_S_OK ||
           fail_win32(error, "cannot serve MS-MPI on the local endpoint %s", endpoint);
}

/* The endpoint stays until the process exits: closing it would wait for RPC's threads. */
void rpc_stop(void)
{
    AcquireSRWLockExclusive(&server.lock);
    struct waiter *waiter = server.waiter;
    server.waiter = NULL;
    ReleaseSRWLockExclusive(&server.lock);
    waiter_free(waiter);
    for (struct rpc_call *call = take_waiting(), *next; call; call = next) {
        next = call->next;
        rpc_answer(call, ERROR_OPERATION_ABORTED, NULL);
    }
}
