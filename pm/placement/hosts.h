/* The machines that a job may use, and their slots. */
#pragma once

#include "lib/error.h"
#include "lib/table.h"
#include "pm/placement/layout.h"

struct host {
    uint32_t node; /* its index in the cluster */
    char *name;    /* as the user spelled it */
    char *login;   /* user=; this and the rest may be NULL */
    char *address; /* ifhn= */
    char *binding; /* binding= */
    char *contact; /* where its proxy waits to be dialled, once it has checked in */
};

struct hosts {
    struct host *items;
    size_t count;
};

void hosts_add(struct hosts *hosts, const struct host *host); /* copies it */
void hosts_nodes(const struct hosts *hosts, struct ranges *nodes);
void hosts_free(struct hosts *hosts);
void put_hosts(struct buf *out, const struct host *items, size_t count);
void get_hosts(struct reader *in, struct hosts *hosts);

/* Each name is one node, however often it is listed. Zeroed is empty. */
struct cluster {
    struct hosts hosts;   /* hosts.items[n].node == n */
    struct rankmap slots; /* one round of the host list, in its order */
    struct table by_name;
};

void cluster_free(struct cluster *cluster);
