/* The two frames with which a TCP link begins, after the handshake.
 *
 * A caller makes up a token, and shows it only inside the seal. It can then prove itself with the
 * job's secret, or by having the token's fingerprint vouched for: by MUNGE, by a file in the user's
 * home directory, or by any other way that the callee trusts. */
#pragma once

#include "lib/net/link.h"

enum {
    /* key token, key the job's seed or noise, optional text MUNGE's credential, bytes claim */
    FRAME_INTRODUCTION = LINK_FIRST_TYPE,
    FRAME_ANSWER, /* u32 enum answer, text */

    INTRODUCTION_MAX = 4096, /* one with a credential and two long names has 900 bytes */
};

enum answer {
    ANSWER_ACCEPTED,  /* and only then does the link stay */
    ANSWER_WAIT,      /* to be called by another */
    ANSWER_DISMISSED, /* the caller is not needed, which is no fault */
    ANSWER_UNPROVEN,  /* it may try again with a voucher */
    ANSWER_REFUSED,
    ANSWER_LIMIT,
};
