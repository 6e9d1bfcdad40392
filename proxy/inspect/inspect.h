/* The service behind `iolaus ps`, `stacks`, `signal` and `kill`, and -stacks-on-timeout. */
#pragma once

#include "proxy/service.h"

extern const struct service inspect_service;
