#include "proxy/inspect/inspect.h"
#include "proxy/pmiport.h"

const struct service *const system_services[] = {&pmiport_service, &inspect_service, NULL};
