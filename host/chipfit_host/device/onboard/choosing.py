"""The board's end of the search in `chipfit train`."""

# pyright: reportAttributeAccessIssue=false
import json

import chipfit as cf
from chipfit.memory import EarlyCollection
from chipfit.searching.search import choose

_FIELDS = ("name", "kind", "front_end", "score", "bytes", "instructions", "state")


def best_model(training: str, originals: int, keywords: dict, backbone: str | None, path: str) -> dict:
    """Saves the best candidate, untrained, and returns the settings to train it with.

    Only the first `originals` samples count, since copies of them would flatter a fold.
    """
    if backbone:
        keywords["front_ends"] = (cf.load(backbone).backbone(),)
    with EarlyCollection():
        data = cf.load(training)
        data = data.subset(range(originals)) if originals < len(data) else data
        trial = choose(data, report=_report, **keywords)
    trial.build().save(path)
    return trial.training


def _report(trial: object) -> None:
    print("tried", json.dumps([trial.number, trial.total] + [getattr(trial, name) for name in _FIELDS]))
