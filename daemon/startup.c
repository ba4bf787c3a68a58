/* SPDX-License-Identifier: MIT */
#include "daemon/startup.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include "actions/lost_holds.h"
#include "common/base/capability.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/limitation.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/protocol/control.h"
#include "sense/trigger_poller.h"

#define LEDGER_PATH RUNTIME_DIR "/ledger"

/* The undo process of a daemon that has just died may still have the lock. */
#define LOCK_PATIENCE_USEC SEC(3)
#define LOCK_POLL_USEC MSEC(10)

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

int startup_open_ledger(Ledger *ret, bool waits) {
        uint64_t deadline_usec = clock_now_usec() + (waits ? LOCK_PATIENCE_USEC : 0);
        int r;

        while ((r = ledger_open(ret, LEDGER_PATH)) == -EBUSY && clock_now_usec() < deadline_usec)
                usleep(LOCK_POLL_USEC);
        if (r < 0 && r != -EBUSY)
                return log_error(r, "Cannot open the undo ledger " LEDGER_PATH "%s",
                                 r == -EACCES ? ", which takes root" : "");
        return r;
}

unsigned startup_undo(const Cgroupfs *fs, Ledger *ledger, UndoScope scope, bool expects_ledger) {
        unsigned n_failed = undo_all(fs, ledger, scope);

        if (!ledger->was_damaged && !(ledger->was_missing && expects_ledger))
                return n_failed;
        log_warning(
                "The undo ledger " LEDGER_PATH
                " was %s. Any knob that it has lost is listed next. A lost undo signal or command cannot be found: see the journal's last actions.",
                ledger->was_damaged ? "damaged" : "missing");
        return n_failed + lost_holds_report(fs);
}

Probes *startup_load_probes(int poller_fd) {
        Probes *probes = NULL;
        int r = probes_load(&probes);

        capability_drop(CAP_SYS_ADMIN);
        if (r < 0)
                limitation_set(
                        LIMITATION_PROBES,
                        "Cannot load the eBPF probes (%s), so counters alone confirm stalls. They need " BPF_NEEDS
                        ".",
                        error_text(r));
        else
                probes_hand_over(probes, trigger_poller_keep, poller_fd);
        return probes;
}
