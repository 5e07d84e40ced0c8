"""`chipfit bench --wide`: every feature, small and large, on shapes that nothing was tuned for."""

import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np

from chipfit_host.bench.counting import metered
from chipfit_host.bench.emulator import QEMU_ADVICE, has_qemu
from chipfit_host.bench.timing import timed, unless_out_of_memory
from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.device.jobs import require_training
from chipfit_host.device.link.link import Link
from chipfit_host.device.onboard import wide
from chipfit_host.readers import ReadOptions, read_table

Figures = dict[str, float | None]
"""Of one case: us, xtensa and xtensa_cycles."""

_LEAST_US = 10_000
_SMALL, _LARGE = (7, 13, 3), (500, 61, 50)
# Each layer's settings, and the shape of its input.
_LAYERS = [
    *((name, (), (23,)) for name in ("ReLU", "LeakyReLU", "Sigmoid", "Tanh", "GELU", "Softmax", "Dropout")),
    ("LayerNorm", (23,), (23,)),
    ("BatchNorm1D", (23,), (23,)),
    ("BatchNorm2D", (3,), (3, 11, 13)),
    ("Conv1D", (3, 7, 5), (3, 101)),
    ("Conv1D", (17, 19, 3, 2, 1), (17, 31)),
    ("Conv2D", (1, 5, 3), (1, 11, 13)),
    ("Conv2D", (7, 11, 3, 1, 1), (7, 7, 5)),
    *((f"{kind}Pool1D", (3,), (5, 101)) for kind in ("Max", "Avg")),
    *((f"{kind}Pool2D", (2,), (3, 11, 13)) for kind in ("Max", "Avg")),
    ("GlobalAvgPool", (), (5, 101)),
    ("Attention", (6, 3), (5, 6)),
    ("Attention", (34, 2), (17, 34)),
]


def _each(case: str, calls: str, *shapes: tuple) -> list[tuple]:
    return [(case, call, *shape) for shape in shapes for call in calls.split(", ")]


# A function of onboard/wide.py and its arguments.
CASES = [
    *_each("mlp", "step", *((sizes, batch) for sizes in (_SMALL, _LARGE) for batch in (1, 17))),
    *_each("mlp", "predict, predict a list, predict_proba, save", (_SMALL, 1), (_LARGE, 1)),
    *_each("mlp", "fit an epoch, evaluate_accuracy, predict_batch", (_SMALL, 101), (_LARGE, 53)),
    *_each("model", "make, load", (_SMALL,), (_LARGE,)),
    *_each("layer", "step, predict", *((*layer, 7) for layer in _LAYERS)),
    *_each("one_pass", "learn, refine, train, predict, classify, fit", ("SEFR", 7, 3), ("SEFR", 500, 50)),
    *_each("one_pass", "learn, train, predict", ("LDA", 7, 3), ("LDA", 127, 50)),
    *_each("novelty", "learn, score", (7,), (500,)),
    *_each("signal", "push, features", (1, 31), (6, 257)),
    *_each("dataset", "make, split, next_batch, save, load", (1009, 7), (53, 500)),
]


def title(case: tuple) -> str:
    return " ".join(part if isinstance(part, str) else repr(part).replace(" ", "") for part in case)


def measure_wide(
    words: list[str], commands: list[str], board: BoardOptions | None, note: Callable[[str], None]
) -> dict[str, dict[str, Figures]]:
    """The cases whose titles hold all the words. What was not measured is None."""

    def is_wanted(name: str) -> bool:
        return all(word.lower() in name.lower() for word in words)

    cases = {title(case): case for case in CASES if is_wanted(title(case))}
    results: dict[str, Figures] = {name: dict.fromkeys(("us", "xtensa", "xtensa_cycles")) for name in cases}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        if has_qemu():
            note("Counting Xtensa instructions")
            for name, case in cases.items():
                results[name] |= _counts(case)
        else:
            note(f"No instruction counts: {QEMU_ADVICE}")
        if board:
            note(f"Timing on {board.port or 'a virtual board'}")
            with open_board(board) as link:
                require_training(link)
                for name, case in cases.items():
                    results[name]["us"] = _time_us(link, case)
                for name, prepare in _host_cases(link, commands):
                    if is_wanted(name):
                        seconds = min(timeit.repeat(prepare(), number=1, repeat=3))
                        results[name] = {"us": seconds * 1e6, "xtensa": None, "xtensa_cycles": None}
                link.call("wide.tidy")
    return {"cases": results}


def _counts(case: tuple) -> Figures:
    with metered() as meter:
        repeat = wide.prepare(*case)
        repeat(1)
        meter.start()
        repeat(1)
        total = meter.stop().total
    return {"xtensa": round(total.instructions), "xtensa_cycles": round(total.cycles)}


def _time_us(link: Link, case: tuple) -> float | None:
    expression = f"each_us(prepare(*{case!r}), {_LEAST_US})"
    return unless_out_of_memory(link, partial(timed, link, expression, "wide"))


def _host_cases(link: Link, commands: list[str]) -> Iterator[tuple[str, Callable[[], Callable]]]:
    """What runs on the computer: each case's title, and what prepares its call."""
    link.soft_reset()
    for rows, columns in ((101, 7), (50_021, 7), (1009, 500)):
        yield f"read a CSV file {rows}x{columns}", partial(_reading, rows, columns)
    for size in (1009, 100_003):
        yield f"transfer to the board {size} bytes", partial(_sending, link, size)
        yield f"transfer from the board {size} bytes", partial(_fetching, link, size)
    for command in commands:
        yield f"start-up {command} --help", partial(_command, command, "--help")
    yield "start-up run, of an empty script", lambda: _command("run", _empty_script())
    yield "start-up train, for one epoch", lambda: _command("train", _csv(101, 7), "--epochs", "1")


def _csv(rows: int, columns: int) -> Path:
    values = np.random.default_rng(0).normal(size=(rows, columns))
    header = ",".join([*(f"x{column}" for column in range(columns)), "label"])
    table = np.column_stack([values, np.arange(rows) % 3])
    np.savetxt("table.csv", table, fmt="%.5g", delimiter=",", header=header, comments="")
    return Path("table.csv")


def _empty_script() -> Path:
    Path("empty.py").touch()
    return Path("empty.py")


def _reading(rows: int, columns: int) -> Callable:
    return partial(read_table, [_csv(rows, columns)], ReadOptions())


def _sending(link: Link, size: int) -> Callable:
    return partial(link.put, wide.FILE, np.random.default_rng(0).bytes(size))


def _fetching(link: Link, size: int) -> Callable:
    _sending(link, size)()
    return partial(link.get, wide.FILE)


def _command(*arguments: str | Path) -> Callable:
    command = [sys.executable, "-c", "from chipfit_host.cli import main; main()", *arguments]
    return partial(subprocess.run, command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
