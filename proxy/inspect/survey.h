/* What one proxy knows or does by itself when it is asked. */
#pragma once

#include "proxy/inspect/report.h"
#include "proxy/inspect/tracer.h"
#include "proxy/service.h"

void survey_identity(const struct node *node, uint64_t age_ms, struct identity *identity);
void survey_worlds(const struct node *node, struct buf *out); /* as a report has them */
/* False if the query names a world or a rank that does not exist. */
bool survey_check(const struct node *node, const struct query *query, struct error *error);

/* Lists or signals this node's ranks. For stacks, it yields those that are to be traced. */
void survey_node(const struct proxy_context *context, const struct query *query,
                 struct findings *findings, struct target **targets, size_t *target_count);
