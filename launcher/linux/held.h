/* The signals that our processes keep blocked, and read from a descriptor. */
#pragma once

#include <signal.h>

void interrupt_signals(sigset_t *set); /* those of interrupts_watch */
