"""Training and predicting on a board. The computer only sends files and listens."""

import itertools
import json
import posixpath
import re
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from chipfit_host.device.link.protocol import CTRL_C
from chipfit_host.errors import BoardError, ChipfitError, LinkError

if TYPE_CHECKING:
    from chipfit_host.device.link.link import Link

SCRATCH = "/.chipfit-scratch"
MODEL, BACKBONE, TRAINING, TEST = (
    f"{SCRATCH}/{name}.cfit" for name in ("model", "backbone", "training", "test")
)
_SPARE_BLOCKS = 8
LEARNT = f"{SCRATCH}/learnt"

# The firmware's advice names its keywords; the user of a command needs the options.
_OPTIONS = {
    r"allow_forgetting=True": "--allow-forgetting",
    r"\bbatch_size\b": "--batch-size",
    r"\blr\b": "--lr",
    r"\bmax_bytes\b": "--max-ram",
    r"\bmax_ms\b": "--max-ms",
}
_SMALLER_NETWORK = "Try a smaller --hidden, --model auto, which finds what fits, or a board with PSRAM."
_SMALLER_MODEL = "Try --model auto, which finds what fits, or a board with PSRAM."
_SMALLER_SEARCH = "Try fewer or shorter samples, or a board with PSRAM."

Prediction = str | float | list[float]
Settings = dict[str, int | float | bool | str]
"""Keywords for `fit`. A network's include its optimiser's, such as `lr`."""


class TooLittleMemory(ChipfitError):
    pass


class Epoch(NamedTuple):
    loss: float
    test_loss: float | None = None
    test_accuracy: float | None = None


class Trial(NamedTuple):
    """A candidate of a search. One that was skipped has no score."""

    name: str
    kind: str
    front_end: str | None
    score: float | None
    bytes: int | None
    instructions: int | None
    state: str


class Predicted(NamedTuple):
    backend: str
    classes: list[str] | None
    predictions: list[Prediction]
    scores: list[float] | None
    """Only a novelty detector has scores and a threshold."""
    threshold: float | None
    declined: list[bool] | None
    """For a model with classes: whether `classify` gives None."""
    intervals: list[list[float] | None] | None = None
    """If asked for: each sample's lows and then its highs, unless it is unlike what was taught."""
    explanations: list[list[tuple[str | int, float]]] | None = None


@contextmanager
def scratch_folder(link: "Link") -> Iterator[None]:
    """Removes SCRATCH at the end, with anything that a lost connection once left in it."""
    try:
        yield
    except LinkError:
        raise
    except BaseException:
        with suppress(ChipfitError):
            # The failed job may still hold the heap.
            link.soft_reset()
            _remove_scratch(link)
        raise
    _remove_scratch(link)


def _remove_scratch(link: "Link") -> None:
    link.exec(
        f"import os\nif {SCRATCH[1:]!r} in os.listdir('/'):\n"
        f" for name in os.listdir({SCRATCH!r}):os.remove({SCRATCH!r}+'/'+name)\n os.rmdir({SCRATCH!r})"
    )


def require_training(link: "Link") -> None:
    """Refuses a board whose build cannot train, before anything is sent to it."""
    with explained("import chipfit", "Use a board with more RAM."):
        can_train = link.eval("__import__('chipfit').TRAINING_ENABLED")
    if not can_train:
        raise ChipfitError(
            "This needs the training code, which the board's build leaves out. "
            "Build or deploy without --inference-only and TINY_AI_TRAINING_ENABLED=0."
        )


def free_flash(link: "Link") -> int:
    """The bytes that files may take, less what littlefs needs beside them."""
    block_bytes, _, _, free_blocks, *_ = link.eval("__import__('os').statvfs('/')")
    return int(0.99 * block_bytes * max(free_blocks - _SPARE_BLOCKS, 0))


def require_flash(link: "Link", size: int) -> None:
    """Refuses at once what would fill the board's flash only after a long transfer."""
    if size > (free := free_flash(link)):
        raise ChipfitError(
            f"The data takes {size / 1000:,.0f} kB, and the flash has room for {free / 1000:,.0f} kB. "
            "Use fewer or shorter samples; for windows, a larger --hop."
        )


def model_path(link: "Link", wanted: str | None) -> str:
    """The wanted path, checked now so that no training is lost to a missing folder; or an unused path."""
    if wanted:
        folder = posixpath.dirname(wanted)
        try:
            link.exec(f"__import__('os').listdir({folder!r})")
        except BoardError:
            raise ChipfitError(f"The board has no folder {folder} to save the model in.") from None
        return wanted
    taken = {name.lower() for name in link.eval("__import__('os').listdir('/')")}
    names = itertools.chain(["model.cfit"], (f"model-{number}.cfit" for number in itertools.count(2)))
    return "/" + next(name for name in names if name not in taken)


def search(
    link: "Link",
    originals: int,
    keywords: dict[str, object],
    has_backbone: bool,
    on_trial: Callable[[int, int, Trial], None],
    on_notice: Callable[[str], None],
) -> Settings:
    """Leaves the best candidate for TRAINING, untrained, in MODEL. Returns the settings to train it with."""

    def on_tried(text: str) -> None:
        done, total, *fields = json.loads(text)
        on_trial(done, total, Trial(*fields))

    on_line = _line_handler("tried", on_tried, on_notice)
    arguments = TRAINING, originals, keywords, BACKBONE if has_backbone else None, MODEL
    with explained("search", _SMALLER_SEARCH), _first_ctrl_c_to(link):
        return link.call("choosing.best_model", *arguments, on_line=on_line)


@contextmanager
def _first_ctrl_c_to(link: "Link") -> Iterator[None]:
    """The first Ctrl-C ends only what the board is doing. A second one ends the command."""

    if threading.current_thread() is not threading.main_thread():
        # Only the main thread gets signals.
        yield
        return

    def pass_on(*_: object) -> None:
        signal.signal(signal.SIGINT, usual)
        link.transport.write(CTRL_C)

    usual = signal.signal(signal.SIGINT, pass_on)
    try:
        yield
    except BoardError as error:
        if error.kind == "KeyboardInterrupt":
            raise KeyboardInterrupt from None
        raise
    finally:
        signal.signal(signal.SIGINT, usual)


def train(
    link: "Link",
    recipe: tuple | None,
    settings: Settings,
    has_test: bool,
    path: str,
    has_learnt: bool,
    on_epoch: Callable[[Epoch], None],
    on_notice: Callable[[str], None],
) -> str:
    """Trains on TRAINING, from MODEL if there is no recipe. Returns the back end's name."""
    on_line = _line_handler("epoch", lambda text: on_epoch(Epoch(*map(float, text.split()))), on_notice)
    arguments = tuple(recipe) if recipe else MODEL, TRAINING, TEST if has_test else None, settings, path
    with explained("train", _SMALLER_NETWORK if "lr" in settings else _SMALLER_MODEL):
        return link.call("training.fit", *arguments, LEARNT if has_learnt else None, on_line=on_line)


def learn_test(link: "Link", path: str, has_learnt: bool) -> None:
    """Has the model at the path learn TEST too."""
    with explained("train", _SMALLER_MODEL):
        link.call("training.fit", path, TEST, None, {}, path, LEARNT if has_learnt else None)


def luckier_seed(link: "Link", sizes: object, settings: Settings, path: str) -> int | None:
    """A better seed, if the network at the path is stuck and there is memory to try another."""
    with suppress(TooLittleMemory), explained("train", ""):
        return link.call("reseeding.luckier_seed", sizes, TRAINING, settings, path)


def predict(
    link: "Link", model_path: str, on_prediction: Callable[[int], None], on_notice: Callable[[str], None]
) -> Predicted:
    """Predicts each sample of TEST. `on_prediction` hears how many are done."""
    rows: list[list[float]] = []

    def on_answer(text: str) -> None:
        rows.append(list(map(float, text.split())))
        on_prediction(len(rows))

    on_line = _line_handler("=", on_answer, on_notice)
    with explained("predict", "Use a smaller model, or a board with PSRAM."):
        backend, classes, threshold = link.call("predicting.predict", model_path, TEST, on_line=on_line)
    declined = None
    if threshold is not None:
        declined = [bool(row[0]) for row in rows]
    elif classes:
        rows.sort(key=lambda row: row[1])
        declined = [bool(row[2]) for row in rows]
    predictions = [classes[int(row[0])] if classes else row if row[1:] else row[0] for row in rows]
    scores = None if threshold is None else [row[1] for row in rows]
    return Predicted(backend, classes, predictions, scores, threshold, declined)


def probabilities(link: "Link", on_notice: Callable[[str], None]) -> tuple[list[str], list[list[float]]]:
    """MODEL's classes, and their probabilities for each sample of TEST."""
    rows = []
    on_line = _line_handler("=", lambda text: rows.append(list(map(float, text.split()))), on_notice)
    with explained("predict", "Use a smaller model, or a board with PSRAM."):
        return link.call("predicting.probabilities", MODEL, TEST, on_line=on_line), rows


def more_answers(
    link: "Link",
    what: str,
    setting: float,
    on_answer: Callable[[int], None],
    on_notice: Callable[[str], None],
) -> list:
    """For each sample of TEST: "intervals" at a level, "explanations" by so many features, or "objects"."""
    answers = []

    def on_json(text: str) -> None:
        answers.append(json.loads(text))
        on_answer(len(answers))

    link.soft_reset()
    with explained(f"give {what}", "Use a smaller model, or a board with PSRAM."):
        link.call(f"predicting.{what}", MODEL, TEST, setting, on_line=_line_handler("=", on_json, on_notice))
    return answers


def _line_handler(
    first_word: str, on_event: Callable[[str], None], on_notice: Callable[[str], None]
) -> Callable[[str], None]:
    """Tells the lines that are meant for the computer from those meant for the user."""

    def on_line(line: str) -> None:
        word, _, rest = line.partition(" ")
        if word == first_word:
            on_event(rest)
        else:
            on_notice(line)

    return on_line


@contextmanager
def explained(verb: str, memory_advice: str) -> Iterator[None]:
    try:
        yield
    except BoardError as error:
        reason = error.message.rstrip(".")
        if error.kind.endswith("MemoryError"):
            shortage = reason.partition(". ")[0] or "an allocation failed"
            raise TooLittleMemory(f"The board has too little memory: {shortage}. {memory_advice}") from error
        if error.advice:
            raise ChipfitError(error.advice.strip()) from error
        if error.kind == "OSError":
            is_full = reason.endswith(("28", "ENOSPC"))
            reason = "its file system is full" if is_full else f"a file could not be used ({reason})"
        for keyword, option in _OPTIONS.items():
            reason = re.sub(keyword, option, reason)
        raise ChipfitError(f"The board could not {verb}: {reason or error.kind}.") from error
