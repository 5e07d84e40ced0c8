"""Finds the best model for a dataset that fits the board, by validation within that dataset."""

import gc

from chipfit import TYPE_CHECKING
from chipfit.model_search.candidates import KINDS, built, front_ends_for, trials_for
from chipfit.model_search.limits import Limits
from chipfit.model_search.race import Race
from chipfit.runtime.checks import expect, whole

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from chipfit.data.dataset import Dataset
    from chipfit.model import Model
    from chipfit.model_search.candidates import Rung
    from chipfit.model_search.trial import Trial
    from chipfit.signal.front_end import FrontEnd


def search(
    data: "Dataset", seconds: float | None = None, max_bytes: int | None = None, *,
    max_instructions: int | None = None, kinds: "Sequence[str] | None" = None,
    front_ends: "Sequence[str | FrontEnd] | None" = None, hidden: "Sequence[int] | None" = None,
    balance: bool = False, seed: int = 0, report: "Callable[[Trial], object] | None" = None,
) -> "Model":  # fmt: skip
    """The best model that it finds, trained on all of `data`. Ctrl-C settles for the best so far.

    The limits of bytes and instructions are a prediction's. `report=print` shows each candidate.
    """
    trial = choose(
        data, seconds, max_bytes, max_instructions, kinds, front_ends, hidden, balance, seed, report
    )
    gc.collect()
    model = trial.build()
    try:
        trial.train(model, data)
    except KeyboardInterrupt:
        # A network that has had some of its epochs is better than nothing.
        if not getattr(model, "taught", None):
            raise
    return model


def choose(
    data: "Dataset", seconds: float | None = None, max_bytes: int | None = None,
    max_instructions: int | None = None, kinds: "Sequence[str] | None" = None,
    front_ends: "Sequence[str | FrontEnd] | None" = None, hidden: "Sequence[int] | None" = None,
    balance: bool = False, seed: int = 0, report: "Callable[[Trial], object] | None" = None,
) -> "Trial":  # fmt: skip
    """As `search`, but it gives the winner untrained."""
    kinds, report = KINDS if kinds is None else kinds, report or (lambda _: None)
    limits = Limits(seconds, max_bytes, max_instructions)
    _check(data, kinds, balance, seed)
    ladders = front_ends_for(data, front_ends)

    def trials_with(rung: "Rung") -> "list[Trial]":
        return trials_for(
            data, built(rung), kinds, hidden, bool(max_bytes or max_instructions), balance, seed
        )

    counts = [len(trials_with(ladder[0])) for ladder in ladders]
    expect(counts[0], "kinds", "one that predicts " + ("amounts" if data.n_targets else "classes"), kinds)
    if sum(counts) == len(ladders[0]) == 1 and not (max_bytes or max_instructions):
        return _chosen(trials_with(ladders[0][0])[0], report)

    race, done = Race(data, limits, balance, seed, report), 0
    try:
        for place, ladder in enumerate(ladders):
            for rung in ladder:
                trials = trials_with(rung)
                total = done + len(trials) + sum(counts[place + 1 :])
                for done, trial in enumerate(trials, done + 1):  # noqa: B020
                    trial.number, trial.total = done, total
                if race.run(trials):
                    break
    except KeyboardInterrupt:
        if not race.winner():
            raise
    if not (winner := race.winner()):
        raise ValueError("no model fits: " + race.nearest_miss())
    return _chosen(winner, report)


def _chosen(winner: "Trial", report: "Callable[[Trial], object]") -> "Trial":
    winner.state = "chosen"
    report(winner)
    return winner


def _check(data: "Dataset", kinds: "Sequence[str]", balance: bool, seed: int) -> None:
    expect(hasattr(data, "folds"), "data", "a Dataset", data, TypeError)
    expect(len(data) > 1 and data.answers, "dataset", "samples with labels or targets", len(data))
    present = [data.classes[label] for label, count in enumerate(data.counts()) if count]
    expect(data.n_targets or len(present) > 1, "dataset", "samples of two classes", present)
    expect(not (balance and data.n_targets), "balance", "a dataset with labels", "targets")
    expect(not isinstance(kinds, str) and all(kind in KINDS for kind in kinds), "kinds", KINDS, kinds)
    whole("seed", seed, 0, (1 << 30) - 1)
    data.check_values()
