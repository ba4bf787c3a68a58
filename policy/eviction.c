/* SPDX-License-Identifier: MIT */

#include "policy/eviction.h"

#include <string.h>

#include "policy/pods.h"

Reason why_not_evict(const View *view, unsigned rule, unsigned action, Slot target) {
        const Identity *identity = view->cgroups[target].identity;
        Slot pod = pod_of(view, target);

        if (!identity || !identity->names.pod[0])
                return REASON_NOT_A_POD;
        /* The kubelet would send it SIGTERM, and some Jobs take an exit status of 0 for success even then. */
        if (identity->restart == RESTART_NEVER || identity->restart == RESTART_ON_FAILURE)
                return REASON_CLEAN_EXIT;

        FOREACH_SLOT(slot, view) {
                const Cgroup *cgroup = &view->cgroups[slot];
                const Membership *membership = &cgroup->membership;

                /* The runtime's monitor lives in the pod too, and goes with it. Containers are found by their
                 * pod's name, since they may be detached from its cgroup. */
                if (!cgroup->identity || (slot != pod && cgroup->identity->container_length == 0) ||
                    strcmp(cgroup->identity->names.pod, identity->names.pod) != 0)
                        continue;
                if (is_exempt(view, slot))
                        return REASON_RELEASED;
                if ((cgroup->traits & TRAIT_UNTOUCHABLE) || (membership->groups & BIT(GROUP_NEVER)) ||
                    ((membership->groups & BIT(GROUP_PROTECTED)) && !(membership->offered_to & BIT(rule))))
                        return REASON_REFUSED;
                if (!(membership->allowed_actions & BIT(action)))
                        return REASON_NOT_ALLOWED;
        }
        return REASON_OK;
}
