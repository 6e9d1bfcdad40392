/* Fences, connects and disconnects. libpmix calls once all of this node's participants have come,
 * and each becomes one arrival at a barrier of the job. */
#include "lib/table.h"
#include "proxy/pmix/namespace.h"
#include "proxy/pmix/server/foreign.h"
#include "proxy/pmix/server/server.h"

struct collective {
    struct meeting meeting;
    struct buf data;
    pmix_modex_cbfunc_t fence_done;
    pmix_op_cbfunc_t done;
    void *arg;
};

static void collective_free(struct collective *collective)
{
    group_free(&collective->meeting.group);
    strlist_free(&collective->meeting.strangers);
    buf_free(&collective->data);
    free(collective);
}

struct span {
    uint32_t world, first, end;
};

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    if (a->world != b->world)
        return a->world < b->world ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

/* Each side of a connect lists itself first, and a barrier needs one order. */
static void add_spans(struct group *group, struct span *spans, size_t count)
{
    qsort(spans, count, sizeof *spans, compare_spans);
    for (size_t i = 0; i < count; i++)
        group_add(group, spans[i].world, spans[i].first, spans[i].end);
}

static bool read_participants(struct meeting *meeting, const pmix_proc_t procs[], size_t count)
{
    struct span *spans = xcalloc(count + 1, sizeof *spans);
    size_t ours = 0;
    bool known = true;
    for (const pmix_proc_t *proc = procs; known && proc < procs + count; proc++) {
        struct namespace_parts parts;
        bool whole = proc->rank == PMIX_RANK_WILDCARD;
        known = namespace_parse(proc->nspace, &parts) && (whole || proc->rank < PMIX_RANK_VALID);
        if (known && strcmp(parts.job_id, setup.job_id) == 0)
            spans[ours++] = whole ? (struct span){parts.world, 0, NONE}
                                  : (struct span){parts.world, proc->rank, proc->rank + 1};
        else if (known && !strlist_contains(&meeting->strangers, proc->nspace))
            strlist_add(&meeting->strangers, proc->nspace);
        /* A sum, as the order may differ. */
        meeting->signature += fnv1a(proc->nspace, strlen(proc->nspace)) * (2ULL * proc->rank + 1);
    }
    add_spans(&meeting->group, spans, ours);
    free(spans);
    return known && ours > 0;
}

pmix_status_t meeting_barrier(const struct meeting *meeting, struct buf *data)
{
    struct buf fields = {0};
    put_group(&fields, &meeting->group);
    put_bytes(&fields, buf_text(data), data->length);
    buf_free(data);
    return status_of(channel_call(CALL_BARRIER, &fields, meeting->seconds, data),
                     PMIX_ERR_NOT_FOUND);
}

static void *meet(void *arg)
{
    struct collective *collective = arg;
    pmix_status_t status;
    if (collective->meeting.strangers.count == 0) {
        status = meeting_barrier(&collective->meeting, &collective->data);
    } else {
        buf_free(&collective->data); /* what a rank put is then fetched when it is asked for */
        status = foreign_meet(&collective->meeting);
    }
    if (collective->fence_done)
        modex_deliver(status, &collective->data, collective->fence_done, collective->arg);
    else
        collective->done(status, collective->arg);
    collective_free(collective);
    return NULL;
}

static pmix_status_t start(struct collective request, const char *tag, const pmix_proc_t procs[],
                           size_t count, const pmix_info_t info[], size_t info_count)
{
    struct collective *collective = xmalloc(sizeof *collective);
    *collective = request;
    collective->meeting.group.tag = xstrdup(tag);
    collective->meeting.seconds = info_timeout(info, info_count);
    bool known = read_participants(&collective->meeting, procs, count);
    if (known && task_start(meet, collective))
        return PMIX_SUCCESS;
    collective_free(collective);
    return known ? PMIX_ERR_OUT_OF_RESOURCE : PMIX_ERR_BAD_PARAM;
}

pmix_status_t on_fence(const pmix_proc_t procs[], size_t count, const pmix_info_t info[],
                       size_t info_count, char *data, size_t length, pmix_modex_cbfunc_t done,
                       void *arg)
{
    struct collective fence = {.fence_done = done, .arg = arg};
    if (data)
        buf_add(&fence.data, data, length);
    free(data);
    return start(fence, "PMIx_Fence", procs, count, info, info_count);
}

pmix_status_t on_connect(const pmix_proc_t procs[], size_t count, const pmix_info_t info[],
                         size_t info_count, pmix_op_cbfunc_t done, void *arg)
{
    struct collective connect = {.meeting.introduces = true, .done = done, .arg = arg};
    return start(connect, "PMIx_Connect", procs, count, info, info_count);
}

pmix_status_t on_disconnect(const pmix_proc_t procs[], size_t count, const pmix_info_t info[],
                            size_t info_count, pmix_op_cbfunc_t done, void *arg)
{
    struct collective disconnect = {.done = done, .arg = arg};
    return start(disconnect, "PMIx_Disconnect", procs, count, info, info_count);
}
