"""A serial terminal on a board's port, for typing at the teaching console."""

import serial

from chipfit_host.device.link.link import Link

PROMPT, REPL = "teach> ", ">>> "


def prepare(port, files=None):
    """Leaves the board with its libraries and these files alone."""
    wipe = (
        "import os\n"
        "def wipe(path):\n"
        " if os.stat(path)[0] & 0x4000:\n"
        "  for name in os.listdir(path): wipe(path + '/' + name)\n"
        " os.remove(path)\n"
        "for name in os.listdir('/'):\n"
        " if name not in ('lib', '.chipfit'): wipe('/' + name)"
    )
    with Link(port) as link:
        link.exec(wipe)
        for path, content in (files or {}).items():
            link.put(path, content.encode() if isinstance(content, str) else content)


class Terminal:
    def __init__(self, port):
        self.serial = serial.Serial(port, 115200, timeout=12)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.serial.close()

    def keys(self, keys, until=PROMPT):
        """All that the board shows, up to that text."""
        self.serial.write(keys.encode() if isinstance(keys, str) else keys)
        shown = self.serial.read_until(until.encode()).decode(errors="replace")
        assert shown.endswith(until), shown
        return shown.removesuffix(until).replace("\r", "")

    def __call__(self, line, until=PROMPT):
        """The answer to a line."""
        return self.keys(line + "\r", until).partition("\n")[2].rstrip("\n")

    def reboot(self, until=PROMPT):
        """Resets the board from the console or the REPL, and returns what main.py shows."""
        self.keys("\x03", REPL)
        return self.keys("import machine; machine.reset()\r", until).partition("(machine.reset)\n")[2]

    def play(self, transcript):
        """Types each line that follows a prompt, and requires the answers below it."""
        for exchange in transcript.split(PROMPT)[1:]:
            line, *answer = [text.strip() for text in exchange.strip().splitlines()]
            assert [text.strip() for text in self(line).splitlines()] == answer, line
