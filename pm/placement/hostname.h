/* What may name a host or a login, and which names mean this machine. No resolver is asked. */
#pragma once

#include "lib/error.h"

/* These words reach the command lines of ssh, srun and sites' wrapper scripts, so they may hold
 * nothing that reads as an option or as shell syntax. `what` is for the error. */
bool host_name_check(const char *name, const char *what, struct error *error);
bool host_login_check(const char *login, struct error *error);

bool host_is_ipv6(const char *name); /* with no brackets; "%zone" may follow */
bool host_is_loopback(const char *name);
/* Whether `name` means the machine that os_host_name calls `this_host`. */
bool host_is_local(const char *name, const char *this_host);
