"""Pictures of a training run and of a score."""

import io
import math
import re
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from chipfit_host.device.jobs import Epoch, Predicted, Trial
from chipfit_host.errors import ChipfitError
from chipfit_host.readers.text import listing
from chipfit_host.training.scores import MOST_CLASSES_IN_MATRIX, AlarmScore, AmountScore, ClassScore, Score

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

# Each format's field for the program that made a file.
_FORMATS = {".png": "Software", ".svg": "Creator", ".pdf": "Creator"}
_SIGNATURE = "chipfit, with Matplotlib"
_STYLE = {
    # A label such as $5-$10 is not a formula.
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_PANEL_INCHES, _MARGIN_INCHES, _DOTS_PER_INCH = 4.6, 0.6, 130
_POINTS_PER_INCH = 72
# How Matplotlib starts each format, up to the width and height. Other programs save a file otherwise.
_PNG = rb"\x89PNG.{8}IHDR(.{4})(.{4}).{13}tEXtSoftware"
_SVG = rb'<\?xml[^>]*>\s*<!DOCTYPE[^>]*>\s*<svg xmlns:xlink="[^"]*" width="([\d.]+)pt" height="([\d.]+)pt"'
_PDF = rb"%PDF-1.4\n%\xac\xdc \xab\xba\n.*?/MediaBox \[ 0 0 ([\d.]+) ([\d.]+) \]"
_MOST_TARGETS, _MOST_IN_A_ROW = 3, 3
_MOST_COUNTS_WRITTEN, _MOST_NAMES_WRITTEN = 16, 40


def check_can_plot(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise ChipfitError(f"--plot writes {', '.join(_FORMATS)} files, so {path} will not do.")
    if not find_spec("matplotlib"):
        raise ChipfitError("--plot needs matplotlib. Install it with: pip install matplotlib")


def draw(
    path: Path,
    score: Score | None,
    predicted: Predicted | None,
    history: Sequence[Epoch] = (),
    trials: Sequence[Trial] = (),
) -> bytes:
    """A panel for each thing that there is to show, in the format that the path's suffix names."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    panels: list[Callable[[Axes], None]] = []
    if scored := [trial for trial in trials if trial.score is not None]:
        panels += [partial(_score_against_cost, scored, cost) for cost in ("bytes", "instructions")]
    if history:
        panels.append(partial(_loss, history))
    if history and history[0].test_accuracy is not None:
        panels.append(partial(_accuracy, history))
    if predicted and predicted.scores is not None:
        panels.append(partial(_novelty, predicted))
    if isinstance(score, AmountScore):
        panels += [partial(_agreement, score, target) for target in range(len(score.names))][:_MOST_TARGETS]
    elif score and not isinstance(score, AlarmScore):
        panels.append(partial(_confusion if len(score.classes) <= MOST_CLASSES_IN_MATRIX else _recall, score))
    rows = 1 if len(panels) <= _MOST_IN_A_ROW else 2
    columns = math.ceil(len(panels) / rows)
    image = io.BytesIO()
    with rc_context(_STYLE), warnings.catch_warnings():  # pyright: ignore[reportArgumentType]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=_inches(rows, columns), layout="constrained")
        for place, panel in enumerate(panels, 1):
            panel(figure.add_subplot(rows, columns, place))
        suffix = path.suffix.lower()
        figure.savefig(image, format=suffix[1:], dpi=_DOTS_PER_INCH, metadata={_FORMATS[suffix]: _SIGNATURE})
    return image.getvalue()


def _inches(rows: int, columns: int) -> tuple[float, float]:
    return _PANEL_INCHES * columns + _MARGIN_INCHES, _PANEL_INCHES * rows


def is_own_plot(content: bytes) -> bool:
    """Whether `draw` made this file, and no other program has saved it since."""
    inches = _inches_as_drawn(content)
    if not inches:
        return False
    # The first release did not sign its plots, but few other figures have their sizes.
    sizes = [_inches(rows, columns) for rows in (1, 2) for columns in range(1, _MOST_IN_A_ROW + 1)]
    has_own_size = b"matplotlib.org" in content and any(math.dist(inches, size) < 0.015 for size in sizes)
    return _SIGNATURE.encode() in content or has_own_size


def _inches_as_drawn(content: bytes) -> list[float] | None:
    """The width and height of a file that is as Matplotlib wrote it."""
    if found := re.match(_PNG, content, re.DOTALL):
        return [int.from_bytes(dots) / _DOTS_PER_INCH for dots in found.groups()]
    found = re.match(_SVG, content) or re.match(_PDF, content, re.DOTALL)
    # A program that annotates a PDF appends to it, with another end mark.
    if found and content.count(b"%%EOF") < 2:
        return [float(points) / _POINTS_PER_INCH for points in found.groups()]
    return None


def _score_against_cost(trials: Sequence[Trial], cost: str, axes: "Axes") -> None:
    """Names the winner, and each candidate that nothing cheaper matches."""
    best = -math.inf
    for trial in sorted(trials, key=lambda trial: getattr(trial, cost)):
        point, is_chosen = (getattr(trial, cost), trial.score or 0.0), trial.state == "chosen"
        axes.scatter(
            *point, color="C1" if is_chosen else "C0", s=70 if is_chosen else 25, zorder=2 + is_chosen
        )
        if is_chosen or point[1] > best:
            axes.annotate(trial.name, point, xytext=(5, 5), textcoords="offset points", fontsize=8)
        best = max(best, point[1])
    axes.set(title=f"Score against {cost}", xlabel=f"{cost} for a prediction", ylabel="validation score")
    axes.set_xscale("log")
    _write_plainly(axes.xaxis)
    axes.margins(0.15)
    axes.grid(True, alpha=0.3)


def _novelty(predicted: Predicted, axes: "Axes") -> None:
    scores, threshold = predicted.scores or [], predicted.threshold or 0.0
    colours = ["C3" if score > threshold else "C0" for score in scores]
    axes.scatter(range(1, len(scores) + 1), scores, s=12, c=colours)
    axes.axhline(threshold, color="grey", linestyle="--", label=f"threshold {threshold:.3g}")
    axes.set(title="Novelty scores", xlabel="sample", ylabel="score")
    # Faults can score thousands of times higher than the threshold.
    axes.set_yscale("symlog", linthresh=max(threshold, 1e-6))
    _write_plainly(axes.yaxis)
    axes.set_ylim(bottom=0)
    axes.legend(frameon=False)


def _write_plainly(axis: "Axis") -> None:
    """A logarithmic axis writes its ticks as formulas, which the style turns off."""
    from matplotlib.ticker import EngFormatter, NullFormatter

    axis.set_major_formatter(EngFormatter(sep=""))
    axis.set_minor_formatter(NullFormatter())


def _recall(score: ClassScore, axes: "Axes") -> None:
    axes.hist(list(score.recall.values()), bins=20, range=(0, 1))
    axes.set(title=score.headline(), xlabel="recall", ylabel="classes")


def _curve(axes: "Axes", values: Sequence[float | None], colour: str, label: str) -> None:
    marker = "o" if len(values) < 20 else ""
    axes.plot(range(1, len(values) + 1), values, color=colour, label=label, marker=marker)  # pyright: ignore[reportArgumentType]
    axes.locator_params(axis="x", integer=True)
    axes.set_xlabel("epoch")
    axes.grid(True, alpha=0.3)


def _loss(history: Sequence[Epoch], axes: "Axes") -> None:
    _curve(axes, [epoch.loss for epoch in history], "C0", "training")
    if history[0].test_loss is not None:
        _curve(axes, [epoch.test_loss for epoch in history], "C1", "test")
    axes.set_title("Loss")
    axes.set_ylim(bottom=0)
    axes.legend(frameon=False)


def _accuracy(history: Sequence[Epoch], axes: "Axes") -> None:
    _curve(axes, [epoch.test_accuracy for epoch in history], "C1", "test")
    axes.set_title("Test accuracy")
    axes.set_ylim(top=1.005)


def _confusion(score: ClassScore, axes: "Axes") -> None:
    matrix, names = score.confusion, [listing([name]) for name in score.classes]
    axes.imshow(matrix, cmap="Blues", vmin=0)
    axes.set(title=score.headline().replace(", ", ",\n"), xlabel="predicted", ylabel="true")
    if len(names) <= _MOST_NAMES_WRITTEN:
        size = min(10, 200 / len(names))
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if max(map(len, names)) > 3 else {}
        axes.set_xticks(range(len(names)), names, fontsize=size, **slant)
        axes.set_yticks(range(len(names)), names, fontsize=size)
    if len(names) <= _MOST_COUNTS_WRITTEN:
        dark = max(map(max, matrix)) / 2
        for true, row in enumerate(matrix):
            for predicted, times in enumerate(row):
                colour = "white" if times > dark else "black"
                axes.text(predicted, true, str(times or ""), ha="center", va="center", color=colour)


def _agreement(score: AmountScore, target: int, axes: "Axes") -> None:
    true = score.true[:, target]
    axes.scatter(true, score.predicted[:, target], s=12, alpha=0.6)
    axes.axline((true[0], true[0]), slope=1, color="grey", linewidth=1)
    title = f"{listing([score.names[target]])}: R² {score.r2[target]:.3f}"
    axes.set(title=title, xlabel="true", ylabel="predicted")
