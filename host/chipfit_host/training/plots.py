"""Pictures of a training run, of a score, and of a recording's events."""

import io
import math
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from chipfit_host.device.jobs import Epoch, Predicted, Trial
from chipfit_host.errors import ChipfitError
from chipfit_host.plural import counted
from chipfit_host.readers.text import listing
from chipfit_host.training.scores import MOST_CLASSES_IN_MATRIX, AlarmScore, AmountScore, ClassScore, Score

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

    from chipfit_host.device.replay import Replay
    from chipfit_host.training.events import EventScore
    from chipfit_host.training.outline import Outline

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
# How Matplotlib starts each format. Other programs save a file otherwise.
_AS_DRAWN = rb"\x89PNG.{33}tEXtSoftware|<\?xml[^>]*>\s*<!DOCTYPE[^>]*>\s*<svg xmlns:xlink|"
_AS_DRAWN += rb"%PDF-1.4\n%\xac\xdc"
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

    def fill(figure: "Figure") -> None:
        for place, panel in enumerate(panels, 1):
            panel(figure.add_subplot(rows, columns, place))

    return drawn(path, _inches(rows, columns), fill)


def draw_events(
    path: Path,
    outline: "Outline",
    replay: "Replay",
    score: "EventScore | None" = None,
    trade: "Mapping[float, EventScore] | None" = None,
    limit_name: str = "",
) -> bytes:
    """A recording above its labels and events; and beside them the score at each limit of `trade`."""

    def fill(figure: "Figure") -> None:
        layout = [["signal", "found"], ["events", "alarms"]] if trade else [["signal"], ["events"]]
        axes = figure.subplot_mosaic(layout, width_ratios=[3, 1] if trade else [1], height_ratios=[2, 3])  # pyright: ignore[reportArgumentType, reportCallIssue]
        axes["events"].sharex(axes["signal"])
        _signal(outline, replay, axes["signal"])
        _events(replay, score, axes["events"])
        axes["signal"].set_title(score.headline() if score else counted(len(replay.events), "event"))
        if trade and score:
            _trade(trade, score, limit_name, axes["found"], axes["alarms"])

    return drawn(path, (14, 6), fill)


def drawn(path: Path, inches: tuple[float, float], fill: "Callable[[Figure], None]") -> bytes:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    image = io.BytesIO()
    with rc_context(_STYLE), warnings.catch_warnings():  # pyright: ignore[reportArgumentType]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=inches, layout="constrained")
        fill(figure)
        suffix = path.suffix.lower()
        figure.savefig(image, format=suffix[1:], dpi=_DOTS_PER_INCH, metadata={_FORMATS[suffix]: _SIGNATURE})
    return image.getvalue()


def _inches(rows: int, columns: int) -> tuple[float, float]:
    return _PANEL_INCHES * columns + _MARGIN_INCHES, _PANEL_INCHES * rows


def is_own_plot(content: bytes) -> bool:
    """Whether `draw` made this file, and no other program has saved it since."""
    # A program that annotates a PDF appends to it, with another end mark.
    is_as_drawn = re.match(_AS_DRAWN, content, re.DOTALL) and content.count(b"%%EOF") < 2
    return bool(is_as_drawn) and _SIGNATURE.encode() in content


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


def _signal(outline: "Outline", replay: "Replay", axes: "Axes") -> None:
    times = [place * outline.stretch / replay.rate_hz for place in range(len(outline.lowest))]
    for channel, (lowest, highest) in enumerate(zip(outline.lowest.T, outline.highest.T, strict=True)):
        axes.fill_between(times, lowest, highest, color=f"C{channel}", alpha=0.7, linewidth=0.6)
    axes.set(xlim=(0, replay.seconds), ylabel="readings")


def _events(replay: "Replay", score: "EventScore | None", axes: "Axes") -> None:
    """A lane for each name, with labels as bars and events as marks."""
    found, missed = (score.found, score.missed) if score else ([], [])
    names = sorted({each.name for each in (*replay.events, *missed)})
    lanes = {name: lane for lane, name in enumerate(names)}
    for title, colour, spans in ("found", "C2", [span for span, _ in found]), ("missed", "C1", missed):
        if spans:
            starts, ends, own = zip(*spans, strict=True)
            # A label may be far shorter than a dot of the picture.
            ends = [max(end, start + replay.seconds / 600) for start, end in zip(starts, ends, strict=True)]
            places = [lanes[name] for name in own]
            axes.hlines(places, starts, ends, colour, linewidth=10, alpha=0.6, label=f"label, {title}")
    false_alarms = set(score.false_alarms if score else ())
    for title, marker, colour, is_false in ("event", "|", "black", False), ("false alarm", "x", "C3", True):
        if events := [event for event in replay.events if (event in false_alarms) == is_false]:
            times, places = [event.seconds for event in events], [lanes[event.name] for event in events]
            axes.scatter(times, places, s=45, marker=marker, color=colour, label=title, zorder=3)
    if len(names) <= _MOST_NAMES_WRITTEN:
        axes.set_yticks(range(len(names)), [listing([name]) for name in names])
    axes.set(xlabel="seconds", ylim=(max(len(names), 1) - 0.4, -0.6))
    axes.grid(True, axis="y", alpha=0.3)
    if names:
        axes.legend(frameon=False, ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1))


def _trade(
    trade: "Mapping[float, EventScore]", now: "EventScore", limit_name: str, found: "Axes", alarms: "Axes"
) -> None:
    limits, scores = zip(*sorted(trade.items()), strict=True)
    if now.n_labels:
        found.plot(limits, [100 * len(score.found) / now.n_labels for score in scores], "o-", color="C2")
    else:
        found.text(0.5, 0.5, "no labels to find", ha="center", transform=found.transAxes)
    alarms.plot(limits, [score.false_alarms_per_hour for score in scores], "o-", color="C3", clip_on=False)
    found.sharex(alarms)
    in_use = limits[[score is now for score in scores].index(True)]
    for axes in found, alarms:
        axes.axvline(in_use, color="grey", linestyle="--", label=f"now {in_use:.3g}")
        axes.grid(True, alpha=0.3)
    found.set(title="Moving the limit", ylabel="found, %", ylim=(-4, 104))
    alarms.set(xlabel=limit_name, ylabel="false alarms an hour")
    alarms.set_ylim(bottom=0)
    alarms.legend(frameon=False)
