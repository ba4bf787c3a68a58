/* SPDX-License-Identifier: MIT */

#include "policy/notices.h"

const Event *notices_add(Notices *notices, const Event *event, uint32_t first_token, uint32_t last_token,
                         uint64_t woke_usec) {
        Notice *oldest = notices->table;

        for (Notice *notice = oldest; notice < notices->table + BEGUN_MAX && oldest->first_token != 0;
             notice++)
                if (notice->first_token < oldest->first_token)
                        oldest = notice;
        *oldest = (Notice){
                .first_token = first_token,
                .n_tokens = min_u64(last_token - first_token + 1, MEMBERS_MAX),
                .woke_usec = woke_usec,
                .event = *event,
        };
        oldest->event.targets = (TargetList){ 0 };
        notices->n_used = max_u64(notices->n_used, oldest - notices->table + 1);
        return &oldest->event;
}

/* The first success speaks for the step, or else the last failure. */
static void take_first_result(Notice *notice, const Result *result) {
        Event *event = &notice->event;

        if (notice->has_succeeded)
                return;
        event->reason = outcome_reason(result->outcome);
        event->result = *result;
        notice->has_succeeded = event->reason == REASON_OK;
}

static void complete(Notice *notice) {
        Event *event = &notice->event;

        if (event->reason == REASON_OK || event->reason == REASON_FAILED)
                event->reaction_usec = max_u64(less_by(event->result.at_usec, notice->woke_usec), 1);
        else
                event->type = EVENT_SKIPPED;
        event->is_minor &= event->reason == REASON_OK || event->reason == REASON_GONE;
        /* Each member had its own. */
        if (notice->n_tokens > 1) {
                event->result.process = (Process){ 0 };
                event->result.n_processes = 0;
        }
}

bool notices_take_result(Notices *notices, const Result *result, Notice *ret) {
        for (Notice *notice = notices->table; notice < notices->table + notices->n_used; notice++) {
                uint32_t index = result->token - notice->first_token;

                if (notice->first_token == 0 || index >= notice->n_tokens ||
                    (notice->answered[index / 64] & BIT(index % 64)))
                        continue;
                notice->answered[index / 64] |= BIT(index % 64);
                take_first_result(notice, result);
                if (++notice->n_answered < notice->n_tokens)
                        return false;
                complete(notice);
                *ret = *notice;
                notice->first_token = 0;
                while (notices->n_used > 0 && notices->table[notices->n_used - 1].first_token == 0)
                        notices->n_used--;
                return true;
        }
        return false;
}
