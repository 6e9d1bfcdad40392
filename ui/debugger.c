/* The MPIR Process Acquisition Interface, version 1.1. A debugger reads and writes these globals by
 * name, so the names, the types and their being global are the standard's.
 *
 * The table is filled for every job, since a debugger that attaches later cannot ask for it. It
 * lists the first world only: the interface knows nothing of spawns. */
#include "ui/debugger.h"

#include "launcher/process.h"
#include "lib/os.h"

#include <stdlib.h>
#include <string.h>

/* Kept though nothing here reads it. debugger.symbols keeps the name in a stripped program. */
#define FOR_DEBUGGER __attribute__((used, visibility("default")))

typedef struct {
    const char *host_name;
    const char *executable_name;
    int pid;
} MPIR_PROCDESC;

enum { MPIR_NULL, MPIR_DEBUG_SPAWNED, MPIR_DEBUG_ABORTING };

FOR_DEBUGGER MPIR_PROCDESC *volatile MPIR_proctable;
FOR_DEBUGGER volatile int MPIR_proctable_size; /* 0 until every entry is true */
FOR_DEBUGGER volatile int MPIR_being_debugged;
FOR_DEBUGGER volatile int MPIR_debug_state;
FOR_DEBUGGER int MPIR_i_am_starter;      /* by existing: mpiexec is not itself rank 0 */
FOR_DEBUGGER int MPIR_partial_attach_ok; /* by existing: we release the ranks, attached or not */

void MPIR_Breakpoint(void);

/* The barrier keeps the calls, and the no-op keeps a linker from folding it into a twin. */
FOR_DEBUGGER __attribute__((noinline)) void MPIR_Breakpoint(void)
{
    __asm__ volatile("nop" ::: "memory");
}

/* What the table points to, and its size to be. */
static struct strlist programs; /* by section */
static uint32_t world_size;

bool debugger_is_launching(void)
{
    return MPIR_being_debugged != 0;
}

/* A bare name is looked up only under a debugger: a plain launch should not pay for the search. */
static char *program_path(const struct section *section)
{
    const char *name = section->argv.items[0];
    if (strchr(name, '/'))
        return section->directory ? os_path_join(section->directory, name) : xstrdup(name);
    if (!debugger_is_launching())
        return xstrdup(name);
    struct start_error ignored;
    char *path = program_find(name, section->search_path, section->directory, &ignored);
    if (!path && section->search_path)
        path = program_find(name, NULL, section->directory, &ignored);
    return path ? path : xstrdup(name);
}

static void begin_table(const struct world *world)
{
    world_size = world->layout.size;
    MPIR_proctable = xcalloc(world_size, sizeof(MPIR_PROCDESC));
    for (size_t i = 0; i < world->section_count; i++)
        strlist_take(&programs, program_path(&world->sections[i]));
}

void debugger_add_ranks(const struct plan *plan, const struct world *world, uint32_t node,
                        struct reader pids)
{
    if (world->id != 0)
        return;
    if (!MPIR_proctable)
        begin_table(world);
    struct ranges ranks = {0};
    layout_ranks_on(&world->layout, node, &ranks);
    for (size_t i = 0; i < ranks.count; i++) {
        for (uint32_t rank = ranks.items[i].first; rank < ranks.items[i].end; rank++) {
            MPIR_proctable[rank] = (MPIR_PROCDESC){
                .host_name = plan->cluster.hosts.items[node].name,
                .executable_name = programs.items[world_section_of(world, rank)],
                .pid = (int)get_u32(&pids),
            };
        }
    }
    ranges_free(&ranks);
}

static void announce(int state)
{
    MPIR_debug_state = state;
    MPIR_Breakpoint();
}

void debugger_ranks_are_ready(void)
{
    MPIR_proctable_size = (int)world_size;
    announce(MPIR_DEBUG_SPAWNED);
}

void debugger_job_is_aborting(void)
{
    if (MPIR_debug_state != MPIR_DEBUG_ABORTING)
        announce(MPIR_DEBUG_ABORTING);
}

void debugger_free(void)
{
    MPIR_proctable_size = 0;
    free(MPIR_proctable);
    MPIR_proctable = NULL;
    strlist_free(&programs);
}
