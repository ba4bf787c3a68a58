/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/doctor/runtime.h"

void check_runtime(json_t *checks, const Tree *tree) {
        FOREACH_CONTAINER(entry, &tree->containers) {
                if (entry->layout.kind != RUNTIME_DETACHED_CONTAINER)
                        continue;
                note(checks, "runtime", GRADE_WARNING,
                     FORMAT("The kubelet uses systemd for cgroups and its runtime does not, so containers such as "
                            "%s run outside their pods' cgroups and limits.",
                            ESCAPED(entry->path)),
                     "Drain the node, set \"SystemdCgroup = true\" in runc's options in "
                     "/etc/containerd/config.toml, and restart containerd and the pods.");
                return;
        }
}
