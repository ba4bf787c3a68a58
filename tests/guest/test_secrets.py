"""A webhook's URL reaches its server, and nobody else."""

import pytest

from harness.contest import start_contest
from harness.examples import examples
from harness.gateway import start_gateway
from harness.layouts import role_config

SECRET = "s3cret"
URL = f"http://127.0.0.1:8000/{SECRET}"
URL_FILE = "/etc/reliefd/page.url"

RECEIVER = """
import http.server, socketserver
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        open("/dev/shm/called", "w").write(self.path)
        self.send_response(204)
        self.end_headers()
    def log_message(self, *arguments):
        pass
socketserver.TCPServer.allow_reuse_address = True
server = socketserver.TCPServer(("127.0.0.1", 8000), Handler)
open("/dev/shm/called", "w").close()
server.serve_forever()
"""

ASK_FOR_CONFIG = """
import socket
control = socket.socket(socket.AF_UNIX)
control.connect("/run/reliefd/control")
control.sendall(b'{"version": 1, "command": "config"}\\n')
print(control.makefile().readline())
"""


def config_with(setting):
    example = examples("gateway.md", "ini")[0]
    assert f"url-file = {URL_FILE}" in example
    sections = example.replace(f"url-file = {URL_FILE}", setting)
    return role_config("server", f"[group protected]\ncgroups += web.service\n{sections}")


def write_private(guest, path, text):
    guest.write(path, text)
    guest.run(["chmod", "600", path])


def start_receiver(guest):
    guest.run("rm -f /dev/shm/called")
    guest.start_unit("receiver.service", ["python3", "-c", RECEIVER])
    guest.wait_until(lambda: guest.run("test -e /dev/shm/called", check=False).status == 0, 60, "the server")


def check_without_root(guest):
    return guest.run("setpriv --reuid 65534 --regid 65534 --clear-groups reliefd --check", check=False)


def assert_kept_secret(guest):
    check = check_without_root(guest)
    answer = guest.run(["python3", "-c", ASK_FOR_CONFIG]).stdout
    assert "[action page]" in answer
    told = guest.run("reliefctl status --json; reliefd --check 2>&1", check=False).stdout
    journal = guest.run("journalctl --sync; journalctl --output json --all").stdout
    assert "gateway has connected" in journal
    assert SECRET not in check.stdout + check.stderr + answer + told + journal
    found = guest.run(f"grep -rl -D skip {SECRET} /var/lib/reliefd /run/reliefd", check=False)
    assert (found.status, found.stdout) == (1, "")


def doctor_on_webhooks(guest, reliefctl):
    report = reliefctl.json("doctor || true")
    assert SECRET not in repr(report)
    return [(check["result"], check["message"]) for check in report["checks"] if check["check"] == "webhooks"]


@pytest.mark.slow
def test_url_file_is_read_again_at_a_reload_and_not_by_replay(guest, reliefd, reliefctl):
    start_receiver(guest)
    write_private(guest, URL_FILE, f"{URL}/old\n")
    reliefd.start(config_with(f"url-file = {URL_FILE}"))
    start_gateway(guest)
    check = check_without_root(guest)
    assert (check.status, check.stderr) == (0, "")

    long_path = f"/{SECRET}/".ljust(4000, "n")
    write_private(guest, URL_FILE, f"http://127.0.0.1:8000{long_path}\n")
    reliefd.reload()
    write_private(guest, URL_FILE, f"htp:/{SECRET}\n")
    assert guest.run("systemctl reload reliefd.service", check=False).status != 0
    start_contest(guest)

    entry = reliefd.wait_event(event="action", action="webhook", result="ok")
    assert guest.read("/dev/shm/called") == long_path
    assert_kept_secret(guest)
    reliefd.stop()
    guest.run(["rm", URL_FILE])
    assert reliefctl.json(f"replay {entry['incident']}")["difference"] is None


def test_url_comes_from_a_credential(guest, reliefd):
    start_receiver(guest)
    guest.run("rm -rf /etc/credstore && mkdir -m 700 /etc/credstore")
    reliefd.override("LoadCredential=page")
    reliefd.start(config_with("url-file = page"))
    guest.wait_until(
        lambda: any("credential 'page' does not exist" in entry.message for entry in reliefd.journal()),
        30,
        "the warning",
    )

    write_private(guest, "/etc/credstore/page", f"{URL}\n")
    guest.run("systemctl restart reliefd.service")
    start_gateway(guest)
    reliefd.reload()

    start_contest(guest)

    reliefd.wait_event(event="action", action="webhook", result="ok")
    assert guest.read("/dev/shm/called") == f"/{SECRET}"
    check = check_without_root(guest)
    assert (check.status, check.stderr, guest.run("reliefd --check").stderr) == (0, "", "")
    assert_kept_secret(guest)


@pytest.mark.slow
def test_mistakes_and_failed_calls_keep_the_url_secret(guest, reliefd):
    reliefd.start(config_with(f"url = {URL}"))
    start_gateway(guest)
    assert_kept_secret(guest)

    guest.write("/etc/reliefd/reliefd.ini", config_with(f"url = htp{URL[4:]}\nurl {URL[7:]}"))
    assert guest.run("systemctl reload reliefd.service", check=False).status != 0
    start_contest(guest)

    reliefd.wait_event(action="webhook", result="failed")
    assert any("url: the value is not an http://" in entry.message for entry in reliefd.journal())
    assert_kept_secret(guest)


@pytest.mark.slow
def test_host_is_guarded_without_the_url_file(guest, reliefd):
    guest.run("mkdir -p /etc/reliefd/conf.d && ln -s /dev/null /etc/reliefd/conf.d/masked.ini")
    reliefd.start(config_with(f"url-file = {URL_FILE}"))

    start_contest(guest)

    assert "url-file could not be read" in reliefd.wait_event(event="skipped", action="webhook").message


@pytest.mark.slow
def test_doctor_points_out_a_url_that_all_may_read(guest, reliefctl):
    guest.run("mkdir -m 700 /etc/reliefd/closed")
    for name in "open.url", "closed/behind.url":
        guest.write(f"/etc/reliefd/{name}", URL)
    write_private(guest, URL_FILE, URL)
    files = ["open.url", "closed/behind.url", "page.url", "absent.url"]
    guest.write(
        "/etc/reliefd/reliefd.ini",
        f"[action webhook]\nurl = {URL}\n"
        + "".join(
            f"[action a{n}]\ntype = webhook\nurl-file = /etc/reliefd/{name}\n" for n, name in enumerate(files)
        ),
    )
    guest.run("cd /etc/reliefd && chmod 644 reliefd.ini open.url closed/behind.url")

    assert sorted(doctor_on_webhooks(guest, reliefctl)) == [
        ("failed", "[action a3] has no URL, since its url-file /etc/reliefd/absent.url cannot be read."),
        ("warning", "Every user may read the URL at /etc/reliefd/reliefd.ini:2."),
        ("warning", "Every user may read the URL in /etc/reliefd/open.url."),
    ]

    guest.run("cd /etc/reliefd && chmod 600 reliefd.ini open.url && cp -p open.url absent.url")
    assert [result for result, _ in doctor_on_webhooks(guest, reliefctl)] == ["ok"]
