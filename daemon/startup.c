/* SPDX-License-Identifier: MIT */
#include "daemon/startup.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "common/base/file.h"
#include "common/base/limitation.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/protocol/control.h"

#define LEDGER_PATH RUNTIME_DIR "/ledger"

int startup_check_kernel(Cgroupfs *ret) {
        char text[256];
        int r = file_read(AT_FDCWD, "/proc/pressure/memory", text, sizeof(text));

        if (r < 0)
                return log_error(
                        r,
                        "This kernel reports no pressure. Boot with psi=1, on a kernel built with CONFIG_PSI. /proc/pressure/memory");
        r = cgroupfs_open(ret);
        if (r < 0)
                log_message(
                        LOG_ERR, 0,
                        "There is no pressure for each workload without cgroup v2. Boot with systemd.unified_cgroup_hierarchy=1.");
        return r;
}

void startup_note_limitations(const Cgroupfs *fs) {
        char controllers[256], buffer[64];
        Text missing = TEXT_IN(buffer);
        struct statvfs mount;

        file_read(fs->fd, "cgroup.controllers", controllers, sizeof(controllers));
        for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
                if (!text_has_word(controllers, resource_names[resource]))
                        text_add(&missing, "%s%s", missing.length > 0 ? ", " : "", resource_names[resource]);
        if (missing.length > 0)
                limitation_set(
                        LIMITATION_CONTROLLERS,
                        "Throttles are unavailable for %s: cgroup v2 lacks the controller. Boot with systemd.unified_cgroup_hierarchy=1, or in a container have it delegated.",
                        buffer);
        if (fstatvfs(fs->fd, &mount) == 0 && (mount.f_flag & ST_RDONLY))
                limitation_set(LIMITATION_READ_ONLY, "Cannot throttle or freeze: mount %s writable.",
                               fs->mount);
}

int startup_open_ledger(Ledger *ret) {
        mkdir(RUNTIME_DIR, 0755);
        int r = ledger_open(ret, LEDGER_PATH);

        if (r == -EPROTO) {
                log_message(
                        LOG_ERR, 0,
                        "Cannot read " LEDGER_PATH
                        ", and kept it as ledger.unreadable. Check by hand for cgroups left frozen or throttled.");
                r = ledger_open(ret, LEDGER_PATH);
        }
        if (r < 0 && r != -EBUSY)
                return log_error(r, "Cannot open the undo ledger " LEDGER_PATH "%s",
                                 r == -EACCES ? ", which takes root" : "");
        return r;
}

int startup_upgrade_ledger(Ledger *ledger) {
        int r = ledger_upgrade(ledger, LEDGER_PATH);

        return r < 0 ? log_error(r, "Cannot upgrade the undo ledger " LEDGER_PATH) : 0;
}

Probes *startup_load_probes(void) {
        Probes *probes = NULL;
        int r = probes_load(&probes);

        if (r < 0)
                limitation_set(
                        LIMITATION_PROBES,
                        "Cannot load the eBPF probes (%s), so counters alone confirm stalls. They need " BPF_NEEDS
                        ".",
                        error_text(r));
        return probes;
}
