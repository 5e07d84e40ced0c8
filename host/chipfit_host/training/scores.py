"""How well the board's predictions agree with the right answers."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from rich.cells import cell_len

from chipfit_host.device.jobs import Predicted
from chipfit_host.readers.samples import Samples
from chipfit_host.readers.text import listing

_WIDEST_TABLE = 100
_MISTAKES_LISTED = 10
# From this ratio of the largest class to the smallest, plain accuracy flatters.
_UNEVEN = 1.5
_POOR_RECALL = 0.7
# A matrix grows with the square of the classes.
MOST_CLASSES_IN_MATRIX = 1000


@dataclass(frozen=True)
class ClassScore:
    classes: list[str]
    pairs: Counter[tuple[str, str]]
    """How often each true class got each prediction."""
    declined: Counter[tuple[str, str]]
    """The same, of those samples for which `classify` gives None."""

    @property
    def right(self) -> int:
        return sum(self.pairs[name, name] for name in self.classes)

    @property
    def confusion(self) -> list[list[int]]:
        return [[self.pairs[true, predicted] for predicted in self.classes] for true in self.classes]

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The samples of each class that has any."""
        counts = _by_true_class(self.pairs)
        return {name: counts[name] for name in self.classes if counts[name]}

    @cached_property
    def recall(self) -> dict[str, float]:
        return {name: self.pairs[name, name] / size for name, size in self.sizes.items()}

    @cached_property
    def declined_shares(self) -> dict[str, float]:
        counts = _by_true_class(self.declined)
        return {name: counts[name] / size for name, size in self.sizes.items()}

    @cached_property
    def classify_recall(self) -> dict[str, float]:
        """A declined sample counts as missed."""
        return {name: self._named_rightly(name) / size for name, size in self.sizes.items()}

    @property
    def classify_accuracy(self) -> float:
        return sum(map(self._named_rightly, self.classes)) / self.pairs.total()

    def _named_rightly(self, name: str) -> int:
        return self.pairs[name, name] - self.declined[name, name]

    @property
    def balanced_accuracy(self) -> float:
        return fmean(self.recall.values())

    @property
    def is_uneven(self) -> bool:
        # One more is allowed for, since a small test cannot be cut evenly.
        return max(self.sizes.values()) > _UNEVEN * min(self.sizes.values()) + 1

    def facts(self) -> dict[str, object]:
        return {
            "accuracy": self.right / self.pairs.total(),
            "balanced_accuracy": self.balanced_accuracy,
            "recall": self.recall,
            "confusion": self.confusion if len(self.classes) <= MOST_CLASSES_IN_MATRIX else None,
            "declined": self.declined.total() / self.pairs.total(),
            "declined_by_class": self.declined_shares,
            "classify_accuracy": self.classify_accuracy,
        }

    def headline(self) -> str:
        total = self.pairs.total()
        plain = f"{self.right / total:.1%} ({self.right:,} of {total:,})"
        by_predict, by_classify = f"Accuracy {plain}", f"{self.classify_accuracy:.1%}"
        if self.is_uneven:
            by_predict = f"Balanced accuracy {self.balanced_accuracy:.1%}, plain accuracy {plain}"
            by_classify = f"{fmean(self.classify_recall.values()):.1%} balanced and {by_classify} plain"
        return f"{by_predict} with predict, and {by_classify} with classify" if self.declined else by_predict

    def details(self) -> str:
        missed = [name for name, recall in self.recall.items() if not recall]
        untested = [name for name in self.classes if name not in self.sizes]
        lines = self._confusion_table() or self._worst_classes()
        lines += self._declining()
        lines += [f"\nThe model never found {listing(missed)}."] if missed else []
        lines += [f"\nThere was no sample of {listing(untested)} to test on."] if untested else []
        return "\n".join(lines)

    def advice(self) -> list[str]:
        rarest = min(self.sizes, key=self.sizes.__getitem__)
        is_neglected = self.is_uneven and self.recall[rarest] < min(_POOR_RECALL, self.balanced_accuracy)
        return ["--balance lets the rare classes count as much as the common ones."] if is_neglected else []

    def _declining(self) -> list[str]:
        if not self.declined:
            return ["\nclassify declines none of them."]
        count, total = self.declined.total(), self.pairs.total()
        shares = sorted(self.declined_shares.items(), key=lambda item: -item[1])[:_MISTAKES_LISTED]
        by_class = ", ".join(f"{listing([name])} {share:.0%}" for name, share in shares if share)
        return [f"\nclassify declines {count / total:.1%} ({count:,} of {total:,}). By class: {by_class}."]

    def _confusion_table(self) -> list[str]:
        """With numbered columns if the names are too wide, and no lines if it is still too wide."""
        if len(self.classes) > _WIDEST_TABLE:
            return []
        names = [listing([name]) for name in self.classes]
        numbers = [str(number) for number in range(1, len(names) + 1)]
        numbered = [f"{number} {name}" for number, name in zip(numbers, names, strict=True)]
        recalls = [f"{self.recall[name]:.0%}" if name in self.recall else "-" for name in self.classes]
        for down, across in (names, names), (numbered, numbers):
            rows = zip(down, self.confusion, recalls, strict=True)
            body = [[name, *map(str, row), recall] for name, row, recall in rows]
            lines = aligned([["true \\ predicted", *across, "recall"], *body])
            if cell_len(lines[0]) <= _WIDEST_TABLE:
                return lines
        return []

    def _worst_classes(self) -> list[str]:
        """Their recall, and what each is most often taken for."""
        mistaken_for: dict[str, str] = {}
        for (true, predicted), _ in self.pairs.most_common():
            if true != predicted:
                mistaken_for.setdefault(true, predicted)
        rows = [
            [listing([name]), f"{self.recall[name]:.0%}", listing([mistaken_for[name]])]
            for name in sorted(mistaken_for, key=self.recall.__getitem__)[:_MISTAKES_LISTED]
        ]
        return aligned([["lowest recall", "", "mostly taken for"], *rows]) if rows else []


def _by_true_class(pairs: Counter[tuple[str, str]]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for (true, _), times in pairs.items():
        counts[true] += times
    return counts


class NoveltyScore(ClassScore):
    """Of a novelty detector, for which to decline a sample is to call it novel: that is no miss."""

    def _named_rightly(self, name: str) -> int:
        return self.pairs[name, name]

    def headline(self) -> str:
        return ClassScore(self.classes, self.pairs, Counter()).headline()

    def _declining(self) -> list[str]:
        return []


class AlarmScore(NoveltyScore):
    """On samples that are all normal."""

    def headline(self) -> str:
        total = self.pairs.total()
        return f"False alarms {1 - self.right / total:.1%} ({total - self.right:,} of {total:,})"

    def details(self) -> str:
        return ""


@dataclass(frozen=True)
class Coverage:
    """How the intervals that were given have held. With several targets, these are means."""

    covered: float | None
    width: float | None
    declined: float

    @classmethod
    def of(cls, true: NDArray[np.float64], intervals: list[list[float] | None]) -> "Coverage":
        is_given = np.array([ends is not None for ends in intervals])
        if not is_given.any():
            return cls(None, None, 1.0)
        (low, high), true = np.hsplit(np.array(list(filter(None, intervals))), 2), true[is_given]
        covered = (low <= true) & (true <= high)
        return cls(float(covered.mean()), float((high - low).mean()), float(1 - is_given.mean()))

    def facts(self) -> dict[str, object]:
        return {"coverage": self.covered, "interval_width": self.width, "declined": self.declined}

    def text(self) -> str:
        declined = f"{self.declined:.1%} of the samples get no interval, being unlike what was taught."
        if self.covered is None:
            return declined
        held = f"The intervals cover {self.covered:.1%}, and are {self.width:.4g} wide."
        return f"{held} {declined}" if self.declined else held


@dataclass(frozen=True)
class AmountScore:
    names: list[str]
    true: NDArray[np.float64]
    """Samples by targets, as `predicted` is."""
    predicted: NDArray[np.float64]
    unchanged: "AmountScore | None" = None
    """For a forecast, the score of saying that nothing will change."""
    coverage: Coverage | None = None

    @property
    def r2(self) -> NDArray[np.float64]:
        """Of each target. A constant one is explained wholly or not at all, as scikit-learn has it."""
        squared, variance = ((self.true - self.predicted) ** 2).mean(axis=0), self.true.var(axis=0)
        return 1 - np.divide(squared, variance, out=np.sign(squared), where=variance > 0)

    @property
    def mae(self) -> NDArray[np.float64]:
        return abs(self.true - self.predicted).mean(axis=0)

    def facts(self) -> dict[str, object]:
        facts: dict[str, object] = {"r2": float(self.r2.mean()), "mae": float(self.mae.mean())}
        facts |= self.coverage.facts() if self.coverage else {}
        return facts | ({"no_change": self.unchanged.facts()} if self.unchanged else {})

    def advice(self) -> list[str]:
        return []

    def headline(self) -> str:
        return f"R^2 {self.r2.mean():.3f}, mean absolute error {self.mae.mean():.4g}"

    def details(self) -> str:
        rows = [
            [listing([name]), f"{r2:.3f}", f"{mae:.4g}"]
            for name, r2, mae in zip(self.names, self.r2, self.mae, strict=True)
        ]
        lines = aligned([["target", "R^2", "error"], *rows]) if rows[1:] else []
        if self.unchanged:
            verdict = "better" if self.mae.mean() < self.unchanged.mae.mean() else "no better"
            lines.append(
                f'"No change" has {self.unchanged.headline()}, so the forecast is {verdict} than that.'
            )
        lines += [self.coverage.text()] if self.coverage else []
        return "\n".join(lines)


Score = ClassScore | AmountScore


def score(samples: Samples, predicted: Predicted) -> Score:
    if classes := predicted.classes:
        # Only a novelty detector is scored on samples without labels: they are all its first class.
        labels = samples.labels or [classes[0]] * len(samples)
        pairs = list(zip(labels, map(str, predicted.predictions), strict=True))
        kind = ClassScore if predicted.scores is None else NoveltyScore if samples.labels else AlarmScore
        return kind(classes, Counter(pairs), Counter(compress(pairs, predicted.declined or ())))
    true = np.asarray(samples.targets, np.float64)
    names, present = samples.table.target_columns, samples.unchanged
    unchanged = None if present is None else AmountScore(names, true, np.asarray(present, np.float64))
    coverage = Coverage.of(true, predicted.intervals) if predicted.intervals else None
    return AmountScore(names, true, np.reshape(predicted.predictions, true.shape), unchanged, coverage)


def aligned(rows: list[list[str]]) -> list[str]:
    """The first column to the left, the others to the right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for width, cell in zip(widths, row, strict=True)]
        lines.append("  ".join([row[0] + gaps[0], *map(str.__add__, gaps[1:], row[1:])]))
    return lines
