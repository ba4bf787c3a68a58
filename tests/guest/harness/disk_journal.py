"""Moves the journal, which the guest keeps in memory, to the slow disk."""

from .guest import Guest

JOURNALD_CGROUP = "/system.slice/systemd-journald.service"

SETTINGS = "[Journal]\nStorage=persistent\nSystemMaxUse=1G\nCompress=no\n"


def move_journal_to_slow_disk(guest: Guest) -> None:
    guest.reusable = False
    guest.write("/etc/systemd/journald.conf.d/slow.conf", SETTINGS)
    guest.run(
        "mkdir -p /slow/journal /var/log/journal && mount --bind /slow/journal /var/log/journal"
        " && systemctl restart systemd-journald.service && journalctl --flush"
    )
    # The agent follows only the folders that it found at its start.
    since = guest.now()
    guest.run("systemd-run --quiet sh -c 'sleep 0.5; systemctl restart guest-agent.service'")
    guest.wait_until(lambda: any(hello.time > since for hello in guest.news("hello")), 60, "the agent")
