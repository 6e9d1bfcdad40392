#include "proxy/inspect/inspect.h"
#include "proxy/msmpi/msmpi.h"
#include "proxy/pmiport.h"

/* MS-MPI takes the name of its endpoint from the PMI port, so that comes first. */
const struct service *const system_services[] = {&pmiport_service, &msmpi_service, &inspect_service,
                                                 NULL};
