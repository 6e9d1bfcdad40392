/* Reads and builds libpmix's arrays of keys and values. */
#include "proxy/pmix/server/server.h"

void infos_add(struct infos *infos, const char *key, const void *value, pmix_data_type_t type)
{
    pmix_info_t *info = ARRAY_APPEND(infos->items, infos->count);
    PMIX_INFO_LOAD(info, key, value, type);
}

void infos_free(struct infos *infos)
{
    for (size_t i = 0; i < infos->count; i++)
        PMIX_INFO_DESTRUCT(&infos->items[i]);
    free(infos->items);
    *infos = (struct infos){0};
}

const pmix_value_t *info_find(const pmix_info_t info[], size_t count, const char *key)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(info[i].key, key) == 0)
            return &info[i].value;
    return NULL;
}

uint32_t info_timeout(const pmix_info_t info[], size_t count)
{
    const pmix_value_t *value = info_find(info, count, PMIX_TIMEOUT);
    if (value && value->type == PMIX_UINT32)
        return value->data.uint32;
    return value && value->type == PMIX_INT && value->data.integer > 0 ? value->data.integer : 0;
}

pmix_status_t status_of(enum outcome outcome, pmix_status_t refusal)
{
    if (outcome == ANSWER_LATE)
        return PMIX_ERR_TIMEOUT;
    return outcome == ANSWER_YES ? PMIX_SUCCESS : refusal;
}
