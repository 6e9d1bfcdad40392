/* What a rank and its descendants use. Windows does not say whether a process runs or waits. */
#include "launcher/control.h"
#include "lib/windows/win32.h"

#include <psapi.h>
#include <stdlib.h>
#include <tlhelp32.h>

enum {
    TICKS_PER_MS = 10000,
    KINSHIP_FRESH_MS = 100, /* one list of the machine's processes serves all ranks of a query */
};

static struct {
    struct kin {
        DWORD pid, parent;
    } * items;
    size_t count;
    uint64_t read_at;
} kinship;

static void refresh_kinship(void)
{
    if (kinship.count > 0 && os_now_ms() - kinship.read_at < KINSHIP_FRESH_MS)
        return;
    kinship.count = 0;
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
    PROCESSENTRY32W entry = {.dwSize = sizeof entry};
    for (bool more = handle_is_valid(snapshot) && Process32FirstW(snapshot, &entry); more;
         more = Process32NextW(snapshot, &entry))
        *ARRAY_APPEND(kinship.items, kinship.count) =
            (struct kin){entry.th32ProcessID, entry.th32ParentProcessID};
    handle_close(snapshot);
    kinship.read_at = os_now_ms();
}

static uint64_t ticks(FILETIME time)
{
    return (uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime;
}

/* One that is older than its parent is the child of an earlier process with that id. */
static void add_tree(struct usage *usage, DWORD pid, uint64_t parent_created, unsigned depth)
{
    enum { DEEPEST = 32 }; /* ends a ring of reused ids within one tick of the clock */
    HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE, FALSE, pid);
    FILETIME created, exited, kernel, user;
    if (process && GetProcessTimes(process, &created, &exited, &kernel, &user) &&
        ticks(created) >= parent_created) {
        bool runs = WaitForSingleObject(process, 0) == WAIT_TIMEOUT;
        if (usage->activity != ACTIVITY_RUNNING)
            usage->activity = runs ? ACTIVITY_RUNNING : ACTIVITY_EXITED;
        usage->cpu_ms += (ticks(kernel) + ticks(user)) / TICKS_PER_MS;
        PROCESS_MEMORY_COUNTERS memory;
        if (runs && GetProcessMemoryInfo(process, &memory, sizeof memory))
            usage->memory_bytes += memory.WorkingSetSize;
        for (size_t i = 0; depth < DEEPEST && i < kinship.count; i++)
            if (kinship.items[i].parent == pid)
                add_tree(usage, kinship.items[i].pid, ticks(created), depth + 1);
    }
    handle_close(process);
}

struct usage usage_of(uint32_t pid)
{
    struct usage usage = {0};
    refresh_kinship();
    add_tree(&usage, pid, 0, 0);
    return usage;
}
