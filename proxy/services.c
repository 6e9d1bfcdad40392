#include "proxy/private.h"

/* Moves `*index` to the next open service, from there on. */
static const struct service *next(const struct proxy *proxy, size_t *index)
{
    while (system_services[*index] && !proxy->services[*index])
        ++*index;
    return system_services[*index];
}

bool services_open(struct proxy *proxy, struct error *error)
{
    for (size_t i = 0; system_services[i]; i++)
        if (!system_services[i]->open(&proxy->context, &proxy->services[i], error))
            return false;
    return true;
}

void services_close(struct proxy *proxy)
{
    size_t count;
    struct local_world *const *worlds = node_worlds(proxy->context.node, &count);
    for (size_t i = 0; i < count; i++)
        services_world_ends(proxy, worlds[i]);
    const struct service *service;
    for (size_t i = 0; (service = next(proxy, &i)); i++) {
        if (service->close)
            service->close(proxy->services[i]);
        proxy->services[i] = NULL;
    }
}

bool services_world_begins(struct proxy *proxy, struct local_world *world, struct error *error)
{
    const struct service *service;
    for (size_t i = 0; (service = next(proxy, &i)); i++)
        if (service->world_begins && !service->world_begins(proxy->services[i], world, error))
            return false;
    return true;
}

void services_world_ends(struct proxy *proxy, struct local_world *world)
{
    const struct service *service;
    for (size_t i = 0; (service = next(proxy, &i)); i++)
        if (service->world_ends)
            service->world_ends(proxy->services[i], world);
}

void services_prepare_rank(struct proxy *proxy, struct member *member, struct strlist *variables,
                           struct strlist *defaults)
{
    const struct service *service;
    for (size_t i = 0; (service = next(proxy, &i)); i++)
        if (service->prepare_rank)
            service->prepare_rank(proxy->services[i], member, variables, defaults);
}

void services_rank_exited(struct proxy *proxy, struct member *member)
{
    const struct service *service;
    for (size_t i = 0; (service = next(proxy, &i)); i++)
        if (service->rank_exited)
            service->rank_exited(proxy->services[i], member);
}

bool services_frame(struct proxy *proxy, struct child *from, uint8_t type, struct reader *body)
{
    const struct service *service;
    for (size_t i = 0; (service = next(proxy, &i)); i++) {
        struct reader copy = *body;
        if (service->frame && service->frame(proxy->services[i], from, type, &copy))
            return true;
    }
    /* A node that lacks a service must not end the job over a question to it. */
    return type == MSG_INSPECT || type == MSG_PMIX || type == MSG_SHOW_STACKS;
}

void services_child_gone(struct proxy *proxy, struct child *child)
{
    const struct service *service;
    for (size_t i = 0; (service = next(proxy, &i)); i++)
        if (service->child_gone)
            service->child_gone(proxy->services[i], child);
}
