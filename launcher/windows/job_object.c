#include "launcher/windows/job_object.h"

#include <stdlib.h>

HANDLE job_object_new(enum job_lifetime lifetime, struct error *error)
{
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {0};
    /* A crash must end the process, not wait in a dialog. */
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION |
        (lifetime == JOB_DIES_WITH_HANDLE ? JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE : 0);
    HANDLE job = CreateJobObjectW(NULL, NULL);
    if (job &&
        SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits))
        return job;
    error_set_win32(error, "cannot create a job object");
    handle_close(job);
    return NULL;
}

static DWORD count_processes(HANDLE job)
{
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION accounts;
    return QueryInformationJobObject(job, JobObjectBasicAccountingInformation, &accounts,
                                     sizeof accounts, NULL)
               ? accounts.ActiveProcesses
               : 0;
}

bool job_object_is_empty(HANDLE job)
{
    return count_processes(job) == 0;
}

struct pids job_object_pids(HANDLE job)
{
    /* If the job grows faster than this, the list is merely short. */
    size_t room = 2 * (size_t)count_processes(job) + 64;
    size_t size = sizeof(JOBOBJECT_BASIC_PROCESS_ID_LIST) + room * sizeof(ULONG_PTR);
    JOBOBJECT_BASIC_PROCESS_ID_LIST *list = xcalloc(1, size);
    struct pids pids = {0};
    if (QueryInformationJobObject(job, JobObjectBasicProcessIdList, list, (DWORD)size, NULL) ||
        GetLastError() == ERROR_MORE_DATA) {
        const ULONG_PTR *ids = list->ProcessIdList;
        for (DWORD i = 0; i < list->NumberOfProcessIdsInList; i++)
            *ARRAY_APPEND(pids.items, pids.count) = (DWORD)ids[i];
    }
    free(list);
    return pids;
}

struct pids console_pids(void)
{
    struct pids pids = {.count = 32};
    size_t room;
    do {
        room = 2 * pids.count;
        pids.items = xrealloc(pids.items, room * sizeof *pids.items);
        pids.count = GetConsoleProcessList(pids.items, (DWORD)room);
    } while (pids.count > room);
    return pids;
}

bool pids_contain(const struct pids *pids, DWORD pid)
{
    for (size_t i = 0; i < pids->count; i++)
        if (pids->items[i] == pid)
            return true;
    return false;
}

HANDLE job_object_open_member(HANDLE job, DWORD pid, DWORD access)
{
    HANDLE process = OpenProcess(access | PROCESS_QUERY_INFORMATION, FALSE, pid);
    BOOL member;
    if (process && IsProcessInJob(process, job, &member) && member)
        return process;
    handle_close(process);
    return NULL;
}
