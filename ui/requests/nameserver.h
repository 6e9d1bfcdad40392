/* `iolaus nameserver`, through which separate jobs of one user share published names. */
#pragma once

#include "lib/net/link.h"

enum { NAMESERVER_PORT = 6392 }; /* Hydra's */

/* After the introduction, with the key of keyfile.h as the secret. */
enum {
    FRAME_NAME_REQUEST = LINK_FIRST_TYPE, /* u32 serial, request */
    FRAME_NAME_REPLY,                     /* u32 serial, u8 ok, text */
};

/* argv[0] is the word "nameserver". Returns the exit status. */
int nameserver_main(int argc, char **argv);
