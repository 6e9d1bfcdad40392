/* PMI on a loopback port, for -pmi-port and for systems where a rank cannot inherit a socket. */
#pragma once

#include "proxy/service.h"

extern const struct service pmiport_service;
