/* Takes a query to every proxy, and brings their findings back.
 *
 * A query may begin at any proxy. Each passes it to all its neighbours in the tree, parent and
 * children alike, but the one that asked, and answers with their findings and its own added up.
 * Each hop has a little less time than the one before, so that a silent node costs only the answers
 * from behind it.
 *
 * MSG_INSPECT holds u8 is answer, u32 the asker's serial, and a query or findings. */
#pragma once

#include "proxy/inspect/findings.h"
#include "proxy/inspect/query.h"
#include "proxy/service.h"

struct inquiries;

typedef void findings_fn(void *arg, const struct findings *findings);

NEVER_NULL struct inquiries *inquiries_new(const struct proxy_context *context);
void inquiries_free(struct inquiries *inquiries); /* first answers each with what it has */

/* `answer` runs once, within the query's budget, and never inside this call. */
void inquiries_begin(struct inquiries *inquiries, const struct query *query, findings_fn *answer,
                     void *arg);

/* `from` is NULL for the parent. False if the frame is bad. */
bool inquiries_receive(struct inquiries *inquiries, struct child *from, struct reader *body);
void inquiries_forget_child(struct inquiries *inquiries, struct child *child);
