/* The Windows part of launcher/interrupts.h. */
#pragma once

/* For a proxy. Ctrl-C and Ctrl-Break reach all who share a console, and are for mpiexec alone. */
void console_ignore_keys(void);
