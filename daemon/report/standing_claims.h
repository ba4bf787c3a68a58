/* SPDX-License-Identifier: MIT */
#pragma once

/* Standing claims in words: for the journal, and for status. */

#include <jansson.h>

#include "policy/policy.h"

/* So that jobs that come and go do not fill the journal. */
typedef struct ClaimLog {
        uint64_t since_usec;
        unsigned n_told;
} ClaimLog;

/* Logs the claims that are new in this frame, or whose state is. */
void standing_claims_tell(ClaimLog *log, const Policy *policy, const Frame *frame);

/* "prevent", "claims", "unclaimed_disks" and "given_back_bytes". */
json_t *standing_claims_json(const Config *config, const Policy *policy, const Frame *frame);
