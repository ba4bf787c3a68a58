/* SPDX-License-Identifier: MIT */
#include "sense/log_sender.h"

#define GAP_USEC SEC(1)
#define TIMEOUT_USEC SEC(10)
#define VALID_USEC SEC(5)

void log_sender_request(LogSender *sender, LogPlace place, int helper_fd, uint64_t now_usec) {
        if (now_usec < sender->next_request_usec)
                return;
        int r = helper_send(helper_fd, &(HelperRequest){ .kind = HELPER_FIND_LOG_SENDER,
                                                         .log_place = place,
                                                         .invocation.timeout_usec = TIMEOUT_USEC });

        sender->asked_usec = now_usec;
        sender->next_request_usec = now_usec + (r < 0 ? GAP_USEC : 2 * TIMEOUT_USEC);
}

void log_sender_take_reply(LogSender *sender, const HelperReply *reply, uint64_t now_usec) {
        sender->next_request_usec = sender->asked_usec + GAP_USEC;
        if (reply->result < 0)
                return;
        sender->cgroup_id = reply->cgroup_id;
        sender->expiry_usec = now_usec + VALID_USEC;
}

Slot log_sender_slot(LogSender *sender, const Frame *frame) {
        if (frame->now_usec >= sender->expiry_usec)
                return SLOT_ROOT;
        if (sender->slot < frame->n_slots && cgroup_is_live(&frame->cgroups[sender->slot]) &&
            frame->cgroups[sender->slot].id == sender->cgroup_id)
                return sender->slot;
        FOREACH_CGROUP(slot, frame->cgroups, frame->n_slots)
                if (frame->cgroups[slot].id == sender->cgroup_id)
                        return sender->slot = slot;
        return SLOT_ROOT;
}
