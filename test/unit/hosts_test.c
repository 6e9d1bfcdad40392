/* Host lists and files, and the options that rearrange a cluster. */
#include "pm/placement/hosts.h"

#include "test/unit/unit.h"

#include <string.h>

static void describe_host(struct buf *text, const struct host *host)
{
    buf_printf(text, "%s%s%s", host->login ? host->login : "", host->login ? "@" : "", host->name);
    if (host->address)
        buf_printf(text, "<%s>", host->address);
    if (host->binding)
        buf_printf(text, "{%s}", host->binding);
}

/* "a*2 b*1": each run of slots in order. */
static char *describe(const struct cluster *cluster, const struct rankmap *slots)
{
    struct buf text = {0};
    for (size_t i = 0; i < slots->count; i++) {
        const struct block *block = &slots->blocks[i];
        for (uint32_t node = block->first_node; node < block->first_node + block->nodes; node++) {
            uint32_t found;
            assert_int_equal(cluster->hosts.items[node].node, node);
            assert_true(cluster_find(cluster, cluster->hosts.items[node].name, &found));
            assert_int_equal(found, node);
            buf_add_text(&text, text.length ? " " : "");
            describe_host(&text, &cluster->hosts.items[node]);
            buf_printf(&text, "*%u", block->each);
        }
    }
    return buf_release(&text);
}

static char *finish(struct cluster *cluster)
{
    char *text = describe(cluster, &cluster->slots);
    cluster_free(cluster);
    return text;
}

static struct cluster listed(const char *list)
{
    struct cluster cluster = {0};
    struct error error;
    assert_true(cluster_parse_list(&cluster, list, &error));
    return cluster;
}

/* The slots, or the error. */
static char *from_file(const char *text)
{
    struct cluster cluster = {0};
    struct error error;
    if (cluster_parse_file(&cluster, text, "f", &error))
        return finish(&cluster);
    cluster_free(&cluster);
    return xstrdup(error.text);
}

static void lists(void **state)
{
    static const char *const cases[][2] = {
        {"A:2,B:3", "A*2 B*3"},
        {"A,A,B", "A*2 B*1"},
        {"A,B,a:2,", "A*1 B*1 A*2"},
        {"n[1,3-4]:2 me@x", "n1*2 n3*2 n4*2 me@x*1"},
        {"[::1],[fe80::1%eth0]:4,2001:db8::2", "::1*1 fe80::1%eth0*4 2001:db8::2*1"},
        {"n.a,n.b,n", "n.a*1 n.b*1 n*1"},
        {"pod/w-0,r\xc3\xa9seau", "pod/w-0*1 r\xc3\xa9seau*1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cluster cluster = listed(cases[i][0]);
        assert_owned_text(finish(&cluster), cases[i][1]);
    }
}

static void files(void **state)
{
    static const char *const cases[][2] = {
        {"", ""},
        {"# all\n\n  a:2 # two\n\tb#one", "a*2 b*1"},
        {"a slots=2 max_slots=8\nb\t3\nc slots = 4\nd:5 slots=5", "a*2 b*3 c*4 d*5"},
        {"a:2 user=me ifhn=10.0.0.1 binding=user:0,1", "me@a<10.0.0.1>{user:0,1}*2"},
        {"a ifhn=[fd00::1]\n[::1]:2", "a<fd00::1>*1 ::1*2"},
        {"a,b , n[1-2] slots=2\nc,", "a*2 b*2 n1*2 n2*2 c*1"},
        {"a\nb\na user=me", "me@a*1 b*1 me@a*1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_owned_text(from_file(cases[i][0]), cases[i][1]);
}

static void bad_lines(void **state)
{
    static const char *const cases[][2] = {
        {"a\n\nb:0", "f:3: '0' is not a number of slots; give 1 to 16777216"},
        {"a:x", "f:1: 'x' is not a number of slots; give 1 to 16777216"},
        {"a: 2", "f:1: 'a' has no number of slots right after its ':'"},
        {":2", "f:1: the host name is missing"},
        {"a:2 slots=3", "f:1: '2' and '3' contradict each other; keep one"},
        {"a b", "f:1: unknown word 'b'; give each host a line, or join them with commas"},
        {"a slot=2", "f:1: unknown word 'slot'; a host may have slots=, user=, ifhn= and binding="},
        {"a binding=core:0", "f:1: binding='core:0': the count after ':' must be 1 or more"},
        {"a user=", "f:1: user= needs a value"},
        {"a user=x\na user=y", "f:2: host 'a' has user='y' here, and 'x' before"},
        {"-oProxyCommand", "f:1: the host name '-oProxyCommand' starts with '-', like an option"},
        {"a user=-l", "f:1: the login '-l' starts with '-', like an option"},
        {"a ifhn=$HOME", "f:1: the address '$HOME' may not hold '$'"},
        {"n[1-2];b", "f:1: the host name 'n1;b' may not hold ';'"},
        {"[a:b]", "f:1: the host name 'a:b' may not hold ':'"},
        {"[::1%`x`]", "f:1: the host name '::1%`x`' may not hold '`'"},
        {"a\033", "f:1: the host name 'a\\x1b' holds a stray character at byte 2; type it afresh"},
        {"n[1-999999999]",
         "f:1: bad host range 'n[1-999999999]': a list may name 1048576 hosts at most"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_owned_text(from_file(cases[i][0]), cases[i][1]);
}

static void no_shell_syntax_gets_through(void **state)
{
    struct error error;
    for (const char *mark = " \t\n!\"#$&'()*,;<=>?[\\]^`{|}~%:"; *mark; mark++) {
        char word[] = {'a', *mark, 'b', '\0'};
        assert_false(host_name_check(word, "host name", &error));
        assert_false(host_login_check(word, &error));
    }
}

static void rearranging(void **state)
{
    struct cluster cluster = listed("A:4,B,A");
    cluster_set_slots(&cluster, 2);
    assert_owned_text(finish(&cluster), "A*2 B*2");

    cluster = listed("A:1,B:3,C:2,D:3");
    cluster_order(&cluster, true);
    assert_owned_text(describe(&cluster, &cluster.slots), "B*3 D*3 C*2 A*1");
    cluster_order(&cluster, false);
    assert_owned_text(finish(&cluster), "A*1 C*2 B*3 D*3");

    cluster = listed("A,me@B,A,C:2,B");
    cluster_drop(&cluster, &(struct ranges){&(struct range){0, 1}, 1});
    assert_int_equal(cluster.hosts.count, 2);
    assert_owned_text(finish(&cluster), "me@B*1 C*2 me@B*1");
}

static char *local_nodes(const char *list, const char *this_host)
{
    struct cluster cluster = listed(list);
    struct ranges nodes = {0};
    cluster_local_nodes(&cluster, this_host, &nodes);
    char *text = ranges_format(&nodes);
    ranges_free(&nodes);
    cluster_free(&cluster);
    return text;
}

static void this_machine_is_recognised(void **state)
{
    assert_owned_text(local_nodes("localhost,127.0.1.1,::1,127.example,::2", "n1"), "0-2");
    assert_owned_text(local_nodes("N1,n1.east,n1.east.,n1.west,n10,n1.east.org", "n1.east"), "0-2");
    assert_owned_text(local_nodes("n2,n1.east", "n1"), "1");
    assert_owned_text(local_nodes("n1.east,n1.west", "n1"), "");
    assert_owned_text(local_nodes("me@n1", "n1"), "");
    assert_owned_text(local_nodes("10.0.0.1", "10"), "");

    struct cluster cluster = {0};
    cluster_add_this_host(&cluster, "(none)");
    assert_owned_text(finish(&cluster), "localhost*1");
}

static void merging_adds_hosts_but_no_slots(void **state)
{
    struct cluster cluster = listed("a:2,localhost"), part = listed("new:3,here,A");
    struct rankmap slots = {0};
    struct error error;
    assert_true(cluster_merge(&cluster, &part, "here.site", &slots, &error));
    assert_owned_text(describe(&cluster, &slots), "new*3 localhost*1 a*1");
    assert_int_equal(cluster.hosts.count, 3);
    assert_owned_text(finish(&cluster), "a*2 localhost*1");
    rankmap_free(&slots);
    cluster_free(&part);
}

static void many_hosts_are_one_block(void **state)
{
    struct buf text = {0};
    for (int i = 0; i < 200000; i++)
        buf_printf(&text, "n%d\n", i / 2);
    struct cluster cluster = {0};
    struct error error;
    assert_true(cluster_parse_file(&cluster, text.data, "f", &error));
    assert_int_equal(cluster.hosts.count, 100000);
    assert_int_equal(cluster.slots.count, 1);
    assert_int_equal(cluster.slots.period, 200000);
    cluster_free(&cluster);
    buf_free(&text);
}

static void hosts_cross_the_wire_whole_or_not_at_all(void **state)
{
    struct host host = {7, "name", "login", NULL, "core", "contact"};
    struct buf bytes = {0}, text = {0};
    put_hosts(&bytes, &host, 1);
    for (size_t length = 0; length <= bytes.length; length++) {
        struct reader in = {.at = bytes.data, .left = length};
        struct hosts hosts = {0};
        get_hosts(&in, &hosts);
        assert_int_equal(reader_done(&in), length == bytes.length);
        for (size_t i = 0; i < hosts.count; i++) {
            describe_host(&text, &hosts.items[i]);
            buf_printf(&text, " %u %s", hosts.items[i].node, hosts.items[i].contact);
        }
        hosts_free(&hosts);
    }
    assert_owned_text(buf_release(&text), "login@name{core} 7 contact");
    buf_free(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists),
        cmocka_unit_test(files),
        cmocka_unit_test(bad_lines),
        cmocka_unit_test(no_shell_syntax_gets_through),
        cmocka_unit_test(rearranging),
        cmocka_unit_test(this_machine_is_recognised),
        cmocka_unit_test(merging_adds_hosts_but_no_slots),
        cmocka_unit_test(many_hosts_are_one_block),
        cmocka_unit_test(hosts_cross_the_wire_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
