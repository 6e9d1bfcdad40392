/* The user's host file, which takes an allocation's place. */
#pragma once

#include "pm/placement/hosts.h"

/* A file that adds no host means this machine, and so does the name HYDRA_USE_LOCALHOST. */
bool host_file_read(const char *path, struct cluster *cluster, struct error *error);
