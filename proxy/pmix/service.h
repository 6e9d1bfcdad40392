/* PMIx, which Open MPI speaks. doc/pmix.md tells how the parts fit. */
#pragma once

#include "proxy/service.h"

extern const struct service pmix_service;
