/* Makes programs that are linked with Microsoft MPI one world. Windows only. */
#pragma once

#include "proxy/service.h"

/* It must come after pmiport_service: both libraries read PMI_PORT, so they share its value. */
extern const struct service msmpi_service;
