import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(sys.executable).parent


class Program:
    """Runs an installed command as a user would, in the test's own folder."""

    def __init__(self, name, folder):
        self.path = PROGRAMS / name
        self.folder = folder
        self.started = []

    def __call__(self, *arguments, check=True, input="", env=None):
        """The finished process. With `check`, it must have succeeded."""
        process = self.start(*arguments, env=env)
        stdout, stderr = process.communicate(input, timeout=300)
        if check:
            assert process.returncode == 0, stdout + stderr
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def fails(self, *arguments, **options):
        """The message of a run that must fail as a user's mistake does."""
        result = self(*arguments, check=False, **options)
        assert result.returncode != 0, result.stdout
        assert "Traceback" not in result.stderr, result.stderr
        return result.stderr

    def start(self, *arguments, env=None, **streams):
        """The running process, which is stopped when the test ends."""
        pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
        process = subprocess.Popen(
            [self.path, *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, "TINY_AI_TRAINING_ENABLED": "1", **(env or {})},
            text=True,
            # A shell's background jobs ignore Ctrl-C, and would pass that on.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **pipes | streams,
        )
        self.started.append(process)
        return process

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            with process:
                process.kill()


@pytest.fixture
def chipfit(tmp_path):
    """The command line: `chipfit("run", script).stdout`, `chipfit.fails(...)`, `chipfit.start(...)`."""
    with Program("chipfit", tmp_path) as program:
        yield program


@pytest.fixture
def mpremote(tmp_path):
    """The real mpremote. Always begin with "connect", PORT: without it, mpremote looks for USB boards."""
    with Program("mpremote", tmp_path) as program:
        yield program


@pytest.fixture
def blank_port(chipfit):
    """The port of `chipfit board --blank`."""
    board = chipfit.start("board", "--blank")
    port = board.stdout.readline().strip()
    assert port, board.stderr.read()
    return port
