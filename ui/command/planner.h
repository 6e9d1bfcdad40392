/* Completes choices->plan from this machine, host files and the scheduler. */
#pragma once

#include "ui/command/choices.h"

bool plan_complete(struct choices *choices, struct error *error);

/* Its steps, in order. */
bool plan_sections(struct choices *choices, struct error *error); /* all but default counts */
bool plan_hosts(struct choices *choices, struct error *error);    /* cluster, layout, launcher */
