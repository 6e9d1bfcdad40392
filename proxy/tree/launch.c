/* Gets a branch its link. There are three ways, and a wrapper is offered the first two at once:
 * a greeting on the starter's stdio; the proxy's call to our reception; our call to a proxy that
 * has checked in at the root and waits. */
#include "bootstrap/words.h"
#include "launcher/userio.h"
#include "lib/net/call.h"
#include "pm/fanout.h"
#include "proxy/tree/greeting.h"
#include "proxy/tree/reception.h"
#include "proxy/tree/starter.h"

#include <stdlib.h>

enum {
    INNER_LIMIT_MS = 15000, /* behind a firewall, the sooner the root takes over the better */
    LAST_WORDS_MS = 100,    /* for the rest of what srun has to say of a failure */
    BACKGROUND_MS = 2000,   /* for a proxy to call, whose wrapper has left it and exited well */
    HOSTS_NAMED = 5,
};

struct launch {
    struct branch *branch;
    struct timer *limit, *verdict;
    struct pipes stdio;
    struct greeting *greeting;
    struct call *call;

    struct guest *guests; /* for the branch's first hosts; `host` is NULL once one has arrived */
    size_t guest_count, awaited;
    struct link *link;  /* of the first, while others are awaited */
    struct ranges gone; /* nodes that could not wait, and became branches of their own */
};

static uint64_t time_limit(const struct tree *tree)
{
    uint64_t limit = tree->settings->ending.node_timeout_ms;
    return tree->is_root ? limit : limit / 2 < INNER_LIMIT_MS ? limit / 2 : INNER_LIMIT_MS;
}

static void forget_guests(struct launch *launch)
{
    for (size_t i = 0; i < launch->guest_count; i++)
        if (launch->guests[i].host)
            reception_forget(launch->branch->tree->reception, &launch->guests[i]);
    launch->guest_count = 0;
}

/* Leaves the branch with the hosts that are still its own. */
static void settle_hosts(struct launch *launch)
{
    struct hosts *hosts = &launch->branch->hosts, kept = {0};
    forget_guests(launch);
    if (launch->gone.count == 0)
        return;
    for (size_t i = 0; i < hosts->count; i++)
        if (!ranges_contain(&launch->gone, hosts->items[i].node))
            hosts_add(&kept, &hosts->items[i]);
    hosts_free(hosts);
    *hosts = kept;
}

static void name_awaited(const struct launch *launch, struct buf *out)
{
    size_t named = 0;
    for (size_t i = 0; i < launch->guest_count && named < HOSTS_NAMED; i++)
        if (launch->guests[i].host)
            buf_printf(out, "%s%s", named++ ? ", " : "", launch->guests[i].host->name);
    if (named == 0)
        buf_add_text(out, launch->branch->hosts.items[0].name);
    else if (launch->awaited > named)
        buf_printf(out, " and %zu more", launch->awaited - named);
}

static void launch_fail(struct launch *launch, const char *cause)
{
    struct branch *branch = launch->branch;
    struct buf why = {0};
    buf_add_text(&why, "cannot start a proxy on ");
    name_awaited(launch, &why);
    buf_printf(&why, ": %s", cause);
    if (branch->starter) {
        const struct exit_status *status = starter_status(branch->starter);
        starter_quote(branch->starter, &why);
        const char *remedy = launch_remedy(why.data, status ? status->code : 0);
        if (remedy)
            buf_printf(&why, "\n  %s", remedy);
    }
    settle_hosts(launch);
    tree_give_up(branch->tree, &branch->hosts, why.data);
    buf_free(&why);
    branch_free(branch);
}

static void on_limit(void *arg)
{
    struct launch *launch = arg;
    const char *detail = launch->call ? call_last_failure(launch->call) : "";
    struct error error;
    error_set(&error, "no answer within %g s (-node-timeout)%s%s",
              (double)time_limit(launch->branch->tree) / 1000, *detail ? ": " : "", detail);
    launch_fail(launch, error.text);
}

static void on_starter_failed(void *arg)
{
    struct launch *launch = arg;
    struct branch *branch = launch->branch;
    const struct exit_status *status = starter_status(branch->starter);
    if (status && status->code == EXIT_USE_FALLBACK && branch->launcher->fallback) {
        tree_enqueue(branch->tree, branch->launcher->fallback, &branch->hosts, false);
        branch_free(branch);
        return;
    }
    char *how = status ? exit_status_describe(*status) : xstrdup("reports a failure");
    struct error error;
    error_set(&error, "%s %s", starter_name(branch->starter), how);
    free(how);
    launch_fail(launch, error.text);
}

void launch_starter_changed(struct launch *launch)
{
    const struct exit_status *status = starter_status(launch->branch->starter);
    if (status)
        timer_start(launch->verdict,
                    exit_status_ok(*status) && launch->guest_count > 0 ? BACKGROUND_MS : 0);
    else if (!timer_running(launch->verdict))
        timer_start(launch->verdict, LAST_WORDS_MS);
}

static struct launch *launch_new(struct branch *branch)
{
    struct tree *tree = branch->tree;
    struct launch *launch = xmalloc(sizeof *launch);
    *launch = (struct launch){.branch = branch};
    launch->limit = timer_new(tree->loop, on_limit, launch);
    launch->verdict = timer_new(tree->loop, on_starter_failed, launch);
    timer_start(launch->limit, time_limit(tree));
    tree->launch_count++;
    branch->launch = launch;
    return launch;
}

void launch_free(struct launch *launch)
{
    if (!launch)
        return;
    struct branch *branch = launch->branch;
    branch->launch = NULL;
    branch->tree->launch_count--;
    tree_review(branch->tree);
    forget_guests(launch);
    greeting_free(launch->greeting);
    if (launch->stdio.from)
        starter_take_stdio(branch->starter, launch->stdio);
    call_free(launch->call);
    link_free(launch->link);
    timer_free(launch->limit);
    timer_free(launch->verdict);
    ranges_free(&launch->gone);
    free(launch->guests);
    free(launch);
}

/* Proxies that call. */

static bool on_early_frame(void *launch, uint8_t type, struct reader *body)
{
    return false;
}

static void on_early_loss(void *arg, enum link_loss how)
{
    struct launch *launch = arg;
    forget_guests(launch);
    launch_fail(launch, "it called, and was then lost");
}

static void on_arrived(struct guest *guest, struct link *link, const char *contact)
{
    static const struct link_handler holder = {on_early_frame, on_early_loss};
    struct launch *launch = guest->arg;
    struct branch *branch = launch->branch;
    struct host *host = &branch->hosts.items[guest - launch->guests];
    guest->host = NULL;
    if (contact) {
        host->contact = xstrdup(contact);
    } else if (guest->stays) {
        launch->link = link;
        link_watch(link, &holder, launch);
    } else {
        struct branch *own = branch_new(branch->tree, branch->launcher, host, 1);
        ranges_add(&launch->gone, host->node, host->node + 1);
        starter_join(branch->starter, own);
        branch_link(own, link);
    }
    if (--launch->awaited > 0)
        return;
    settle_hosts(launch);
    link = launch->link;
    launch->link = NULL;
    branch_link(branch, link);
}

static void expect_guests(struct launch *launch, size_t count, bool need_secret)
{
    launch->guests = xcalloc(count, sizeof *launch->guests);
    launch->guest_count = launch->awaited = count;
    for (size_t i = 0; i < count; i++) {
        launch->guests[i] = (struct guest){.host = &launch->branch->hosts.items[i],
                                           .stays = i == 0,
                                           .needs_secret = need_secret,
                                           .arrived = on_arrived,
                                           .arg = launch};
        reception_expect(launch->branch->tree->reception, &launch->guests[i]);
    }
}

/* A user who starts proxies by hand may choose the secret, to hand it to them himself. */
static bool make_secret(struct tree *tree, const struct launcher *launcher, struct error *error)
{
    if (!keys_init(error))
        return false;
    const char *given = launcher->carrier == CARRIES_NOTHING ? os_getenv(SECRET_VARIABLE) : NULL;
    struct key seed = key_random();
    if (given && !key_parse(given, &seed))
        return fail(error, "%s must be %d hex digits; make them with `openssl rand -hex %d`",
                    SECRET_VARIABLE, KEY_DIGITS, KEY_SIZE);
    tree->secret = secret_new(&seed);
    return true;
}

static bool open_reception(struct tree *tree, const struct launcher *launcher,
                           struct proxy_arguments *arguments, struct error *error)
{
    if (!tree->secret && !make_secret(tree, launcher, error))
        return false;
    if (!tree->reception)
        tree->reception =
            reception_open(tree->loop, tree->settings, tree->secret, tree->is_root, error);
    if (tree->reception)
        reception_direct(tree->reception, arguments);
    return tree->reception != NULL;
}

static void give_up_all(struct tree *tree, const struct hosts *hosts, struct error *error)
{
    error_set(error, "cannot start a proxy on %s%s: %s", hosts->items[0].name,
              hosts->count > 1 ? " and others" : "", error->text);
    tree_give_up(tree, hosts, error->text);
}

static void run_shared(struct tree *tree, const struct launcher *launcher,
                       const struct launch_command *command)
{
    const struct hosts *hosts = &command->hosts;
    struct error error;
    struct starter *starter = starter_run(tree, launcher, command, NULL, &error);
    if (!starter) {
        give_up_all(tree, hosts, &error);
        return;
    }
    uint32_t fanout = tree->settings->launch.fanout;
    for (size_t i = 0; i < fanout_width(hosts->count, fanout); i++) {
        size_t start = fanout_start(hosts->count, fanout, i);
        size_t count = fanout_start(hosts->count, fanout, i + 1) - start;
        struct branch *branch = branch_new(tree, launcher, hosts->items + start, count);
        starter_join(starter, branch);
        expect_guests(launch_new(branch), count, true);
    }
}

void launch_together(struct tree *tree, const struct launcher *launcher, const struct hosts *hosts)
{
    struct proxy_arguments arguments = launcher_arguments(launcher, tree->settings, hosts->count);
    struct launch_request request = {tree->settings, hosts->items, hosts->count, &arguments};
    struct launch_commands commands = {0};
    struct error error;
    if (open_reception(tree, launcher, &arguments, &error) &&
        launcher->commands(&request, &commands, &error))
        for (size_t i = 0; i < commands.count; i++)
            run_shared(tree, launcher, &commands.items[i]);
    else
        give_up_all(tree, hosts, &error);
    launch_commands_free(&commands);
}

static void ignore_progress(void *arg)
{
}

static void on_announcer_failed(void *arg, const char *why, bool reader_left)
{
    struct tree *tree = arg;
    if (!reader_left)
        tree->handler->notice(tree->arg, why);
}

/* The lines are Hydra's, which workflow tools look for. */
void launch_by_hand(struct tree *tree, const struct launcher *launcher, const struct hosts *hosts)
{
    static const struct writer_handler handler = {ignore_progress, on_announcer_failed};
    struct proxy_arguments arguments = launcher_arguments(launcher, tree->settings, 1);
    struct error error;
    if (!open_reception(tree, launcher, &arguments, &error)) {
        give_up_all(tree, hosts, &error);
        return;
    }
    struct buf text = {0};
    for (const struct host *host = hosts->items; host < hosts->items + hosts->count; host++) {
        struct strlist words = {0};
        arguments.ticket = host->node + 1;
        add_proxy(&words, &(struct launch_request){tree->settings, host, 1, &arguments});
        char *line = shell_line(&words);
        buf_printf(&text, "HYDRA_LAUNCH: %s\n", line);
        free(line);
        strlist_free(&words);
        expect_guests(launch_new(branch_new(tree, launcher, host, 1)), 1, false);
    }
    buf_add_text(&text, "HYDRA_LAUNCH_END\n");
    if (!tree->announcer)
        tree->announcer = writer_new(tree->loop, WRITE_STDOUT, &handler, tree);
    writer_write(tree->announcer, NULL, &text);
    buf_free(&text);
}

/* A starter for one host. */

static void on_greeted(void *arg, const char *why)
{
    struct launch *launch = arg;
    if (why) {
        launch_fail(launch, why);
        return;
    }
    greeting_free(launch->greeting);
    launch->greeting = NULL;
    struct link *link =
        link_over_pipes(launch->branch->tree->loop, launch->stdio.from, launch->stdio.to);
    launch->stdio = (struct pipes){0};
    branch_link(launch->branch, link);
}

static void on_chatter(void *arg, const char *line)
{
    struct launch *launch = arg;
    starter_hear(launch->branch->starter, line);
}

static void on_vouched(void *arg, const struct key *fingerprint)
{
    struct launch *launch = arg;
    if (launch->guest_count > 0) {
        launch->guests[0].vouched = true;
        launch->guests[0].fingerprint = *fingerprint;
    }
}

static bool run_starter(struct launch *launch, struct error *error)
{
    static const struct greeting_handler handler = {on_greeted, on_chatter, on_vouched};
    struct branch *branch = launch->branch;
    struct tree *tree = branch->tree;
    if (branch->launcher->fallback)
        branch->launcher = branch->launcher->fallback;
    const struct launcher *launcher = branch->launcher;
    struct proxy_arguments arguments = launcher_arguments(launcher, tree->settings, 1);
    if (!arguments.stdio)
        return fail(error, "the first attempt has failed");
    if (launcher_carrier(launcher, &tree->settings->launch) == MAY_CARRY_LINK) {
        if (!open_reception(tree, launcher, &arguments, error))
            return false;
        arguments.ticket = branch->hosts.items[0].node + 1;
        expect_guests(launch, 1, false);
    }
    struct launch_request request = {tree->settings, branch->hosts.items, 1, &arguments};
    struct launch_commands commands = {0};
    struct starter *starter = NULL;
    if (launcher->commands(&request, &commands, error))
        starter = starter_run(tree, launcher, commands.items, &launch->stdio, error);
    launch_commands_free(&commands);
    if (!starter)
        return false;
    starter_join(starter, branch);
    launch->greeting = greeting_await(launch->stdio.from, launch->stdio.to, &handler, launch);
    return true;
}

/* A proxy that waits. */

static void on_answered(void *arg, enum answer answer, struct link *link, const char *why)
{
    struct launch *launch = arg;
    if (link)
        branch_link(launch->branch, link);
    else
        launch_fail(launch, why);
}

static bool call_proxy(struct launch *launch, const char *contact, struct error *error)
{
    static const struct call_handler handler = {.answered = on_answered};
    struct tree *tree = launch->branch->tree;
    uint32_t auth = tree->settings->launch.auth;
    struct call_request request = {.secret = tree->secret,
                                   .needs_munge = auth == AUTH_MUNGE,
                                   .without_munge = auth == AUTH_SECRET};
    if (!tree->secret || !contact_parse(contact, &request.target.hosts, &request.target.port))
        return fail(error, "cannot call it at '%s'", contact);
    request.target.public_key = tree->secret->public_key;
    request.token = key_random();
    launch->call = call_start(tree->loop, &request, &handler, launch);
    return true;
}

void launch_one(struct branch *branch)
{
    struct launch *launch = launch_new(branch);
    const char *contact = branch->hosts.items[0].contact;
    struct error error;
    if (!(contact ? call_proxy(launch, contact, &error) : run_starter(launch, &error)))
        launch_fail(launch, error.text);
}
