#include "ui/control.h"

#include "launcher/interrupts.h"
#include "lib/os.h"
#include "lib/text.h"
#include "ui/debugger.h"
#include "ui/feed.h"
#include "ui/report.h"
#include "ui/requests/requests.h"
#include "ui/root.h"

#include <stdlib.h>

enum {
    PROXY_SILENCE_MS = 5 * ALIVE_INTERVAL_MS, /* during an ending */
    STOP_PATIENCE_MS = 1000,                  /* Ctrl-Z works even if the proxy is stuck */
    STACKS_PATIENCE_MS = 30000,
    PROGRESS_INTERVAL_MS = 2000,
};

enum alarm { TIME_LIMIT, WARNING, STACKS, SUSPEND, PROGRESS, PROXY_SILENCE, ALARM_COUNT };

struct control {
    struct plan *plan;
    struct event_base *loop;
    struct link *link;
    struct interrupts *interrupts;
    struct job *job;
    struct requests *requests;
    struct feed *feed;
    struct timer *alarms[ALARM_COUNT];
    struct strlist notices; /* held back while the job ends, to follow the ranks' last words */
    char *last_progress;
    bool said_bye, cause_told, is_proxy_overdue;
};

static void say(struct control *control, const char *text)
{
    char *line = report_line(text);
    struct frame *frame = frame_new(MSG_SAY);
    put_text(&frame->body, line);
    link_send(control->link, frame);
    free(line);
}

/* A node that is only slow must not turn a success into a failure, nor cut a checkpoint short. */
static void note_life(struct control *control)
{
    const struct ending_settings *settings = &control->plan->settings.ending;
    enum ending ending = job_ending(control->job);
    uint64_t more = ending == ENDING_LINGER    ? settings->node_timeout_ms
                    : ending == ENDING_REQUEST ? settings->grace_ms
                                               : 0;
    control->is_proxy_overdue = false;
    if (ending != ENDING_NOT_YET)
        timer_start(control->alarms[PROXY_SILENCE], PROXY_SILENCE_MS + more);
}

/* What pm/job asks for. */

static void send_down(void *arg, struct frame *frame)
{
    struct control *control = arg;
    if (control->link)
        link_send(control->link, frame);
    else
        frame_unref(frame);
}

static void on_node_started(void *arg, const struct world *world, uint32_t node, struct reader pids)
{
    struct control *control = arg;
    debugger_add_ranks(control->plan, world, node, pids);
    if (control->plan->settings.verbose) {
        char *text = xasprintf("%zu ranks of world %u run on %s", pids.left / 4, world->id,
                               control->plan->cluster.hosts.items[node].name);
        say(control, text);
        free(text);
    }
}

static void on_world_started(void *arg, const struct world *world)
{
    struct control *control = arg;
    const struct settings *settings = &control->plan->settings;
    if (world->id != 0)
        return;
    timer_stop(control->alarms[PROGRESS]);
    debugger_ranks_are_ready();
    if (settings->hold_ranks)
        job_signal(control->job, SIGNAL_CONT);
    struct error error;
    if (settings->stdin_ranks.count > 0 &&
        !(control->feed = feed_start(control->loop, control->link, &error)))
        job_fail(control->job, EXIT_OUR_ERROR, "%s", error.text);
}

static void on_request(void *arg, struct ticket ticket, const struct request *request)
{
    struct control *control = arg;
    requests_handle(control->requests, ticket, request);
}

static void on_notice(void *arg, const char *text)
{
    struct control *control = arg;
    if (job_ending(control->job) == ENDING_NOT_YET)
        say(control, text);
    else
        strlist_add(&control->notices, text);
}

static void on_ending(void *arg, enum ending ending)
{
    struct control *control = arg;
    timer_stop(control->alarms[PROGRESS]);
    note_life(control);
    if (ending != ENDING_LINGER)
        debugger_job_is_aborting();
    /* The grace may be long, and whoever pressed Ctrl-C should know what is going on. */
    if (ending == ENDING_REQUEST && job_cause(control->job)->kind == CAUSE_REQUEST &&
        os_is_terminal(stderr)) {
        say(control, job_cause(control->job)->text);
        control->cause_told = true;
    }
}

static const struct job_ops job_ops = {
    .send = send_down,
    .node_started = on_node_started,
    .world_started = on_world_started,
    .request = on_request,
    .notice = on_notice,
    .ending = on_ending,
};

/* Alarms. */

static void time_out(void *arg)
{
    struct control *control = arg;
    timer_stop(control->alarms[STACKS]);
    job_time_out(control->job);
}

static void on_time_limit(void *arg)
{
    struct control *control = arg;
    if (!control->plan->stacks_on_timeout || job_ending(control->job) != ENDING_NOT_YET) {
        time_out(control);
        return;
    }
    link_send(control->link, frame_new(MSG_SHOW_STACKS));
    timer_start(control->alarms[STACKS], STACKS_PATIENCE_MS);
}

static void on_warning(void *arg)
{
    struct control *control = arg;
    job_signal(control->job, control->plan->warn_signal);
}

static void suspend(void *arg)
{
    struct control *control = arg;
    timer_stop(control->alarms[SUSPEND]);
    suspend_self();
    job_signal(control->job, SIGNAL_CONT);
}

static void on_progress(void *arg)
{
    struct control *control = arg;
    char *text = os_is_terminal(stderr) ? job_describe_launch(control->job) : NULL;
    if (!text)
        return;
    if (!text_equal(text, control->last_progress))
        say(control, text);
    free(control->last_progress);
    control->last_progress = text;
    timer_start(control->alarms[PROGRESS], PROGRESS_INTERVAL_MS);
}

static void on_proxy_silence(void *arg)
{
    struct control *control = arg;
    /* If we were stopped ourselves, the loop wakes to its timers before it has read anything. */
    if (!control->is_proxy_overdue) {
        control->is_proxy_overdue = true;
        timer_start(control->alarms[PROXY_SILENCE], 0);
        return;
    }
    job_fail(control->job, EXIT_OUR_ERROR, "the proxy on %s does not respond",
             control->plan->settings.mpiexec_host);
    event_base_loopbreak(control->loop);
}

static void (*const alarm_handlers[ALARM_COUNT])(void *) = {
    [TIME_LIMIT] = on_time_limit, [WARNING] = on_warning,   [STACKS] = time_out,
    [SUSPEND] = suspend,          [PROGRESS] = on_progress, [PROXY_SILENCE] = on_proxy_silence,
};

/* Events from outside. */

static void on_signal(void *arg, int signal)
{
    struct control *control = arg;
    if (signal == INTERRUPT_PARENT_DIED) {
        job_fail(control->job, EXIT_OUR_ERROR, "salloc, which started mpiexec, has died");
    } else if (signal_asks_to_end(signal)) {
        job_interrupt(control->job, signal, NULL);
    } else if (signal == SIGNAL_TSTP) {
        job_signal(control->job, SIGNAL_STOP);
        timer_start(control->alarms[SUSPEND], STOP_PATIENCE_MS);
    } else if (signal != SIGNAL_CONT) {
        job_signal(control->job, signal);
    } else {
        note_life(control); /* the silence was our own */
        if (timer_running(control->alarms[SUSPEND]))
            job_signal(control->job, SIGNAL_CONT);
        timer_stop(control->alarms[SUSPEND]);
    }
}

static bool on_frame(void *arg, uint8_t type, struct reader *body)
{
    struct control *control = arg;
    note_life(control);
    switch (type) {
    case MSG_ALIVE:
        return true;
    case MSG_STDIN_TAKEN:
        return control->feed && feed_taken(control->feed, body);
    case MSG_STOPPED:
        if (timer_running(control->alarms[SUSPEND]))
            suspend(control);
        return true;
    case MSG_STACKS_SHOWN:
        time_out(control);
        return true;
    case MSG_BYE:
        control->said_bye = true;
        return event_base_loopbreak(control->loop) == 0;
    default:
        return job_receive(control->job, type, body);
    }
}

static void on_link_lost(void *arg, enum link_loss how)
{
    struct control *control = arg;
    event_base_loopbreak(control->loop);
}

static bool run_loop(struct control *control, os_handle link, struct error *error)
{
    static const struct link_handler link_handler = {on_frame, on_link_lost};
    struct plan *plan = control->plan;
    control->link = link_new(control->loop, stream_new(control->loop, link, link), NULL);
    link_watch(control->link, &link_handler, control);
    control->requests = requests_new(control->loop, plan, control->job);
    for (int i = 0; i < ALARM_COUNT; i++)
        control->alarms[i] = timer_new(control->loop, alarm_handlers[i], control);
    control->interrupts = interrupts_watch(control->loop, on_signal, control, error);
    if (!control->interrupts)
        return false;
    if (os_getenv("SLURM_JOB_ID"))
        interrupts_follow_parent("salloc");
    if (plan->timeout_ms)
        timer_start(control->alarms[TIME_LIMIT], plan->timeout_ms);
    if (plan->warn_signal)
        timer_start(control->alarms[WARNING], plan->warn_in_ms);
    timer_start(control->alarms[PROGRESS], PROGRESS_INTERVAL_MS);
    job_start(control->job);
    return event_base_dispatch(control->loop) == 0 || fail(error, "the event loop failed");
}

static void close_loop(struct control *control)
{
    feed_free(control->feed);
    if (control->requests)
        requests_free(control->requests);
    if (control->link)
        link_free(control->link);
    control->link = NULL;
}

static uint32_t conclude(struct control *control)
{
    for (size_t i = 0; i < control->notices.count; i++) {
        char *line = report_line(control->notices.items[i]);
        os_complain("%s", line);
        free(line);
    }
    if (!control->cause_told)
        report_cause(control->plan, job_cause(control->job));
    if (job_world(control->job, 0))
        report_figures(control->plan, control->job);
    return job_exit_code(control->job, os_traits.exit_code_mask);
}

uint32_t control_run(struct plan *plan)
{
    struct error error;
    os_handle link;
    struct root_proxy *root = root_start(plan, &link, &error);
    struct control control = {.plan = plan, .loop = root ? loop_new(&error) : NULL};
    if (!control.loop) { /* our exit closes the link, and that ends the proxy */
        os_complain("mpiexec: %s\n", error.text);
        free(root);
        return EXIT_OUR_ERROR;
    }
    control.job = job_new(plan, &job_ops, &control);
    if (!run_loop(&control, link, &error))
        job_fail(control.job, EXIT_OUR_ERROR, "%s", error.text);
    close_loop(&control);
    control.cause_told |= root_finish(root, plan, control.job, control.said_bye);
    uint32_t status = conclude(&control);
    /* A singleton is a rank too, and would wait for its dead children without end. */
    if (plan->settings.singleton_port && job_ending(control.job) >= ENDING_FAILURE &&
        job_world_count(control.job) > 1)
        end_parent();

    job_free(control.job);
    for (int i = 0; i < ALARM_COUNT; i++)
        timer_free(control.alarms[i]);
    interrupts_free(control.interrupts);
    strlist_free(&control.notices);
    free(control.last_progress);
    event_base_free(control.loop);
    return status;
}
