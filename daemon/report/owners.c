/* SPDX-License-Identifier: MIT */
#include "daemon/report/owners.h"

#include "actions/alert.h"
#include "common/model/effect.h"
#include "common/model/runtime_layout.h"
#include "common/model/targets.h"

static bool has_alert(const Config *config) {
        for (const Rule *rule = config->rules; rule < config->rules + config->n_rules; rule++)
                for (unsigned step = 0; step < rule->n_steps && rule->mode == MODE_ENFORCE; step++)
                        if (config->actions[rule->steps[step]].type == ACTION_ALERT)
                                return true;
        return false;
}

static bool is_owners_first(const Event *event, unsigned member) {
        for (unsigned i = 0; i < member; i++)
                if (path_user_id(event_target_at(event, i)) == path_user_id(event_target_at(event, member)))
                        return false;
        return true;
}

void owners_tell(Owners *owners, const Config *config, const Event *event, int helper_fd) {
        static HelperRequest request;
        uint64_t digest = event->incident ^ text_hash(event->target) ^ event->result.process.pid;

        if (event->type != EVENT_ACTION || event->reason != REASON_OK ||
            !(action_types[event->action].effects & EFFECT_STOPS) || !has_alert(config))
                return;
        /* A kill that follows a terminate is the same ending. */
        if (event->action == ACTION_KILL && digest == owners->last_ending)
                return;
        if (event->action == ACTION_TERMINATE)
                owners->last_ending = digest;
        for (unsigned i = 0; i < event_count_members(event); i++) {
                if (path_user_id(event_target_at(event, i)) < 0 || !is_owners_first(event, i))
                        continue;
                alert_request_init(&request, event, event_target_at(event, i));
                helper_send(helper_fd, &request);
        }
}
