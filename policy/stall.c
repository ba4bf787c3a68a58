/* SPDX-License-Identifier: MIT */

#include "policy/stall.h"

double stall_share_of(const View *view, Slot slot, Resource resource, StallKind kind) {
        double share = rate_share(view->rates, slot, stall_counter(resource, kind));

        /* Our loop runs before any other task, and a wait that it causes would keep us sampling. */
        if (resource == RESOURCE_CPU && share > 0 &&
            cpu_sets_may_overlap(&view->cgroups[slot].cpus, &view->host->own_cpus)) {
                double own_share = host_rate_per_sec(view->rates, HOST_OWN_CPU_USEC) / SEC(1);

                share = share_of(larger(share - own_share, 0), 1 - own_share);
        }
        return smaller(share, 1);
}

void stall_grade(const View *view, Shortage *shortage) {
        const Symptom *symptom = &shortage->finding->symptom;
        const Rule *rule = &view->config->rules[symptom->rule];
        double severity = 0;

        for (const Condition *when = rule->when; when < rule->when + rule->n_when; when++)
                if (!when->is_headroom)
                        severity = larger(severity, stall_share_of(view, symptom->sufferer, when->resource,
                                                                   when->kind) /
                                                            larger(threshold_share(when), rule->end_share));
        shortage->severity = severity;
        shortage->is_slight = severity < 1 && rule->end_share > threshold_share(symptom->condition);
}
