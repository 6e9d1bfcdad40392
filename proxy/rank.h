/* One rank on this node: its process, and its PMI connection. */
#pragma once

#include "pm/pmi/session.h"
#include "proxy/private.h"

struct rank {
    struct proxy *proxy;
    struct member *member;
    struct process *process; /* NULL before its start, and for a singleton */
    struct stream *pmi;
    struct pmi_session *session; /* made when the rank first speaks */
    struct ranges cpus;
    bool is_singleton;
};

/* What the ranks of a section have in common on this node. */
struct recipe {
    char *program;
    struct environment environment;
};

bool rank_start(struct rank *rank, const struct recipe *recipe, struct start_error *why);
/* For a program that runs already, and started mpiexec in order to spawn. */
bool rank_adopt_singleton(struct rank *rank, struct start_error *why);
void rank_free(struct rank *rank);
