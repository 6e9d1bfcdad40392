/* Draws a report's stacks as a tree for each world, fit for a terminal. It forks where ranks part
 * ways, and the smallest branches come last, where the eye is when the output stops. */
#pragma once

#include "proxy/inspect/report.h"

void calltree_draw(const struct report *report, struct buf *out);
