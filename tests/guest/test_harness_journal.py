"""The harness sees every target of a step on a set."""

SEND = """
import socket, sys
fields = ["MESSAGE=a step", "SYSLOG_IDENTIFIER=reliefd", "RELIEF_EVENT=action"]
fields += ["RELIEF_TARGET=" + target for target in sys.argv[1:]]
entry = "".join(field + "\\n" for field in fields).encode()
socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(entry, "/run/systemd/journal/socket")
"""


def test_an_entry_is_found_by_any_of_its_targets(guest, reliefd):
    guest.run(["python3", "-c", SEND, "/chief", "/second", "/third"])

    entry = reliefd.wait_event(event="action", target="/third", timeout=30)
    assert entry["target"] == entry.targets[0]
    assert sorted(entry.targets) == ["/chief", "/second", "/third"]
    assert not reliefd.events(target="/fourth")
