"""A command on a terminal of 80 columns, in tmux."""

import re
import shlex

from .guest import Guest


class Terminal:
    def __init__(self, guest: Guest, command: str) -> None:
        self.guest = guest
        guest.write("/dev/shm/terminal.sh", f'{command}\necho "exit status $?"\nexec sleep infinity\n')
        guest.start_unit(
            "terminal.service",
            "tmux -S /dev/shm/tmux new-session -d -x 80 -y 200 sh /dev/shm/terminal.sh".split(),
            properties={"Type": "forking", "Environment": "LANG=C.UTF-8"},
        )

    def wait_for(self, pattern: str) -> str:
        """Returns the screen, with the lines that the terminal had to break joined again."""

        def screen() -> str | None:
            text = self.guest.run("sleep 0.3; tmux -S /dev/shm/tmux capture-pane -p -J").stdout.rstrip()
            if re.search(pattern, text):
                return text
            assert "exit status" not in text, f"it has ended without {pattern!r}:\n{text}"
            return None

        return self.guest.wait_until(screen, 180, f"{pattern!r} on the screen")

    def answer(self, question: str, reply: str) -> None:
        self.wait_for(re.escape(f"{question} [y/N]") + "$")
        self.type(reply)

    def type(self, line: str) -> None:
        self.guest.run(f"tmux -S /dev/shm/tmux send-keys {shlex.quote(line)} Enter")
