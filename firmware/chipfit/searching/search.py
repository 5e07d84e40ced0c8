"""Finds the best model for a dataset that fits the board, by validation within that dataset."""

import sys

from chipfit import TYPE_CHECKING, class_of
from chipfit.kinds import kind_names
from chipfit.memory import HAS_SMALL_HEAP, EarlyCollection
from chipfit.runtime.checks import expect, real, whole
from chipfit.searching.race import Race, front_end_of_sound
from chipfit.searching.trial import NO_MEMORY, Task, TemporaryModules, Trial, is_forecast

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from chipfit.data.dataset import Dataset
    from chipfit.model import Model
    from chipfit.signal.front_end import FrontEnd

    # A front end, or its kind and settings, which take less memory; or none.
    Size = FrontEnd | tuple[str, tuple] | None

_FRONT_ENDS = ("raw", "summary", "spectrum", "mfcc", "rocket")
_PSRAM = ("none", "quad", "octal")
_SHORTEST_SPECTRAL = 256
_MOST_RAW_VALUES = 512
_LONGEST_FOR_ROCKET = 2048
_ROCKET_SIZES = (1008, 336, 252, 168, 84)


def search(
    data: "Dataset", seconds: float | None = None, max_bytes: int | None = None, **more: "Any"
) -> "Model":
    """The best model that `choose` finds, trained on all of `data`. Ctrl-C settles for the best so far."""
    with TemporaryModules():
        trial = choose(data, seconds, max_bytes, **more)
    report = more.get("report") or _keep_quiet
    for runner_up in trial.runners_up:
        try:
            return _trained(trial, data)
        except MemoryError:
            # This fit takes more than the trial did: it keeps the front end, and teaches the decliner.
            trial.state = NO_MEMORY
        report(trial)
        print(f"There was no memory to train {trial.name} in full, so the search takes {runner_up.name}.")
        trial = _chosen(runner_up, report)
    return _trained(trial, data)


def _trained(trial: Trial, data: "Dataset") -> "Model":
    model = trial.build()
    try:
        with EarlyCollection():
            trial.train(model, data)
    except KeyboardInterrupt:
        # A network that has had some of its epochs is better than nothing.
        if not getattr(model, "taught", None):
            raise
    return model


def choose(
    data: "Dataset", seconds: float | None = None, max_bytes: int | None = None, *,
    max_instructions: int | None = None, max_ms: float | None = None, psram: str | None = None,
    kinds: "Sequence[str] | None" = None,
    front_ends: "Sequence[str | FrontEnd] | None" = None, hidden: "Sequence[int] | None" = None,
    balance: bool = False, seed: int = 0, report: "Callable[[Trial], object] | None" = None,
) -> Trial:  # fmt: skip
    """The winner, untrained. The limits of bytes, instructions and milliseconds are a prediction's.

    `psram` is the kind that it will wait for, by default this board's. `report=print` shows each candidate.
    """
    kinds, report = kind_names(searched=True) if kinds is None else kinds, report or _keep_quiet
    _check_data(data, balance)
    limits, psram = (max_bytes, max_instructions, max_ms), _own_psram() if psram is None else psram
    _check_options(kinds, seconds, limits, psram, seed)
    is_limited = any(limits)
    race = Race(data, seconds, limits, psram, balance, seed, report)

    def trials_with(sizes: "list[Size]") -> list[list[Trial]]:
        return _trials([Task(data, _built(size), kinds, hidden, is_limited) for size in sizes], balance, seed)

    ladders = _front_ends_for(data, front_ends)
    heats = trials_with([ladder[0] for ladder in ladders])
    expect(heats[0], "kinds", "one that predicts " + ("amounts" if data.n_targets else "classes"), kinds)
    done, total = 0, sum([len(trials) for trials in heats])
    if total == len(ladders[0]) == 1 and not is_limited:
        return _chosen(heats[0][0], report)
    try:
        for ladder in ladders:
            for rung, size in enumerate(ladder):
                trials = trials_with([size])[0] if rung else heats.pop(0)
                total += len(trials) if rung else 0
                for done, trial in enumerate(trials, done + 1):  # noqa: B020
                    trial.number, trial.total = done, total
                if trials and race.run(trials):
                    break
    except KeyboardInterrupt:
        if not race.winner():
            raise
    if winner := race.winner():
        winner.runners_up = race.runners_up(winner)
        return _chosen(winner, report)
    miss = race.nearest_miss
    assert miss
    cost = f", of {miss.bytes} bytes, {miss.instructions} instructions and {miss.ms:.3g} ms,"
    raise ValueError(f"no model fits: {miss.name}{cost if miss.bytes else ''} was {miss.state}")


def _keep_quiet(_: Trial) -> None:
    pass


def _own_psram() -> str:
    """Only some firmware says that its PSRAM is octal. Quad is the slower, so a limit holds with either."""
    if HAS_SMALL_HEAP:
        return "none"
    return "octal" if "Octal" in getattr(sys.implementation, "_machine", "") else "quad"


def _chosen(winner: Trial, report: "Callable[[Trial], object]") -> Trial:
    winner.state = "chosen"
    report(winner)
    return winner


def _trials(tasks: list[Task], balance: bool, seed: int) -> list[list[Trial]]:
    """For each task, the candidates of all its kinds."""
    heats: list[list[Trial]] = [[] for _ in tasks]
    for kind in [kind for kind in kind_names(searched=True) if kind in tasks[0].kinds]:
        with TemporaryModules():
            for trials, task in zip(heats, tasks):
                trials += [Trial(task, kind, **candidate) for candidate in _candidates(kind, task)]
    for trials in heats:
        for trial in trials:
            trial.options["seed"] = seed
            if balance:
                trial.training["balance"] = True
    return heats


def _candidates(kind: str, task: Task) -> list[dict]:
    cls = class_of(kind)
    return cls.candidates(task) if (cls.can_regress if task.data.n_targets else cls.can_classify) else []


def _front_ends_for(data: "Dataset", wanted: "Sequence[str | FrontEnd] | None") -> "list[list[Size]]":
    """For each kind, its sizes from the best to the least: the next is tried only if nothing fits."""
    if wanted is None and (len(data.shape) != 2 or data.shape[1] < 2):
        return [[None]]
    wanted = _likely_front_ends(data) if wanted is None else wanted
    expect(wanted and not isinstance(wanted, str), "front_ends", "a list of some", wanted)
    return [_sizes_of(kind, data) if isinstance(kind, str) else [kind] for kind in wanted]


def _likely_front_ends(data: "Dataset") -> list[str]:
    """The cheap and likely ones come first."""
    length = data.shape[1]
    if is_forecast(data):
        # What comes next depends on the latest readings, and the others forget which those are.
        return ["raw", "summary"]
    rocket = ["rocket"] * (9 <= length <= _LONGEST_FOR_ROCKET)
    if (usual := front_end_of_sound(data)) and length >= _SHORTEST_SPECTRAL:
        return [usual, "spectrum" if usual == "mfcc" else "mfcc", "summary"] + rocket
    # A window's amount is that of its last reading. Its class is the same wherever the window starts.
    raw = ["raw"] * (data.n_features <= _MOST_RAW_VALUES and data.n_targets > 0)
    # Short clips have shapes rather than spectra.
    return raw + ["summary"] + ["spectrum"] * bool(data.hop or length >= _SHORTEST_SPECTRAL) + rocket


def _sizes_of(kind: str, data: "Dataset") -> "list[Size]":
    expect(kind in _FRONT_ENDS, "front_ends", _FRONT_ENDS, kind)
    expect(len(data.shape) == 2, "dataset", "signals, of shape (channels, length)", data.shape)
    channels, length = data.shape
    settings = [data.shape]
    if kind == "mfcc":
        expect(channels == 1 and data.rate_hz, "mfcc", "one channel, with rate_hz", (channels, data.rate_hz))
        settings = [(length, data.rate_hz)]
    elif kind == "spectrum":
        bands = max(min(64, length // 8, 192 // channels), 4)
        settings = [(channels, length, count) for count in (bands, bands // 4) if count >= 4]
    elif kind == "rocket":
        settings = [(channels, length, count) for count in _ROCKET_SIZES[1 if HAS_SMALL_HEAP else 0 :]]
    return [(kind, one) for one in settings]


def _built(size: "Size") -> "FrontEnd | None":
    return class_of(size[0])(*size[1]) if isinstance(size, tuple) else size


def _check_data(data: "Dataset", balance: bool) -> None:
    expect(hasattr(data, "folds"), "data", "a Dataset", data, TypeError)
    expect(len(data) > 1 and data.answers, "dataset", "samples with labels or targets", len(data))
    present = [data.classes[label] for label, count in enumerate(data.counts()) if count]
    expect(data.n_targets or len(present) > 1, "dataset", "samples of two classes", present)
    expect(not (balance and data.n_targets), "balance", "a dataset with labels", "targets")
    data.check_values()


def _check_options(
    kinds: "Sequence[str]", seconds: float | None, limits: tuple, psram: str, seed: int
) -> None:
    known = kind_names(searched=True)
    expect(not isinstance(kinds, str) and all(kind in known for kind in kinds), "kinds", known, kinds)
    whole("seed", seed, 0, (1 << 30) - 1)
    expect(psram in _PSRAM, "psram", _PSRAM, psram)
    for name, limit, least in ("seconds", seconds, 1e-3), ("max_ms", limits[2], 1e-9):
        if limit is not None:
            real(name, limit, least)
    for name, limit in zip(("max_bytes", "max_instructions"), limits):
        if limit is not None:
            whole(name, limit, 1, 1 << 40)
