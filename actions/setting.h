/* SPDX-License-Identifier: MIT */
#pragma once

/* One knob of one cgroup that reliefd has taken over. These block, so they run on a worker. */

#include "actions/context.h"
#include "actions/stop_request.h"

typedef struct Setting {
        KnobRecord record; /* its values count only while the knob is ours */
        LedgerEntry entry;
        KnobValue written;
        bool has_lost_controller; /* the last attempt failed as it does while systemd switches controllers */
        StopWatch stop_watch;
        int watch_ids[3];
} Setting;

static inline const KnobType *setting_type(const Setting *setting) {
        return &knob_types[setting->record.knob];
}

static inline bool setting_is_ours(const Setting *setting) {
        return setting->entry.size != 0;
}

typedef struct ApplyOptions {
        bool is_new_step; /* so the guard is asked again */
        bool may_reclaim; /* else a knob that reclaims only stops growth */
        bool needs_stock;
} ApplyOptions;

/* Brings the knob to the limit, or a step closer. STARTED: not in full effect yet; call again. */
Result setting_apply(Setting *setting, ActionContext *context, Limit limit, ApplyOptions options);

/* Whether it still holds what was written. This takes the fewest calls, and does not look whose it is. */
bool setting_is_intact(const Setting *setting, const ActionContext *context);

/* Whether any change from now on raises the write watch's alarm. Call it again after each alarm. */
bool setting_watch(Setting *setting, const ActionContext *context);
void setting_unwatch(const Setting *setting, const ActionContext *context);

/* On failure the knob stays ours. */
Result setting_restore(Setting *setting, ActionContext *context);
