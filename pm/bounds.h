/* Limits of size. The manual's table of limits lists them with those of the parsers. */
#pragma once

enum {
    MAX_NODES = 1 << 20,       /* six times the largest machine built */
    MAX_RANKS = 1 << 24,       /* of one world: more than that machine has cores */
    MAX_LOCAL_RANKS = 1 << 16, /* of one world on one node */
    MAX_PUT_BYTES = 16 << 20,  /* by one rank; Open MPI, the largest, puts 6 kB */
};
