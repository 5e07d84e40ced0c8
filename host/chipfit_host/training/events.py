"""How a monitor's events compare with a recording's labels."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import median

from chipfit_host.device.replay import Event, Replay
from chipfit_host.plural import counted
from chipfit_host.readers import names
from chipfit_host.readers.sources import NORMAL, NOVEL
from chipfit_host.readers.spans import Span
from chipfit_host.readers.text import listing

# Labels are seldom placed exactly.
_GRACE_S = 0.5


@dataclass
class EventScore:
    found: list[tuple[Span, Event]]
    missed: list[Span]
    false_alarms: list[Event]
    seconds: float

    @property
    def n_labels(self) -> int:
        return len(self.found) + len(self.missed)

    @property
    def false_alarms_per_hour(self) -> float:
        return 3600 * len(self.false_alarms) / self.seconds

    @property
    def latency_s(self) -> float | None:
        """The median time from a label's start to its event."""
        return median(event.seconds - span.start_s for span, event in self.found) if self.found else None

    def facts(self) -> dict[str, object]:
        return {
            "found": len(self.found),
            "missed": len(self.missed),
            "false_alarms": len(self.false_alarms),
            "false_alarms_per_hour": self.false_alarms_per_hour,
            "latency_s": self.latency_s and round(self.latency_s, 4),
        }

    def headline(self) -> str:
        rate = self.false_alarms_per_hour
        alarms = f"{counted(len(self.false_alarms), 'false alarm')} in {_duration(self.seconds)}"
        alarms += f": {rate:,.{0 if rate >= 10 else 2}f} an hour." if rate else "."
        if not self.n_labels:
            return f"All is background. {alarms}"
        share = len(self.found) / self.n_labels
        return (
            f"Found {len(self.found)} of {self.n_labels} ({share:.0%}), missed {len(self.missed)}. {alarms}"
        )

    def text(self) -> str:
        lines = [self.headline()]
        if self.latency_s is not None:
            lines.append(f"Latency: {self.latency_s:.2f} s from a label's start, at the median.")
        if not self.false_alarms:
            # The rule of three: the upper 95% bound of a Poisson rate with no occurrence.
            bound = 3 * 3600 / self.seconds
            lines.append(
                f"A recording of this length cannot rule out {bound:,.{0 if bound >= 10 else 2}f} an hour."
            )
        columns = ([span for span, _ in self.found], self.missed, self.false_alarms)
        counts = [Counter(each.name for each in column) for column in columns]
        if shown := {name: listing([name]) for name in sorted(set().union(*counts))}:
            width = max(map(len, shown.values()))
            lines += ["", f"{'':{width}}  found  missed  false alarms"]
            for name, title in shown.items():
                found, missed, false_alarms = (count[name] for count in counts)
                lines.append(f"{title:{width}}  {found:5}  {missed:6}  {false_alarms:12}")
        return "\n".join(lines)


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:,.1f} hours" if seconds >= 7200 else f"{seconds:,.1f} s"


def in_model_spelling(spans: Sequence[Span], classes: Sequence[str], is_novelty: bool) -> list[Span]:
    """To a novelty detector, all that is not called normal is novel."""
    spelling = {}
    for name in {span.name for span in spans}:
        at = names.find(name, [NORMAL] if is_novelty else classes)
        spelling[name] = classes[at] if at is not None else NOVEL if is_novelty else name
    return [span._replace(name=spelling[span.name]) for span in spans]


def score_events(replay: Replay, spans: Sequence[Span], wanted: Collection[str]) -> EventScore:
    """An event finds the earliest label of its name that has begun, and ended lately at most.

    Labels and events with names that are not `wanted` are background, and do not count.
    """
    patience_s = replay.delay_s + _GRACE_S
    waiting = defaultdict[str, deque[Span]](deque)
    for span in _joined(spans, replay.delay_s) if replay.hold else spans:
        if span.name in wanted:
            waiting[span.name].append(span)
    score = EventScore([], [], [], replay.seconds)
    for event in replay.events:
        queue = waiting[event.name]
        while queue and queue[0].end_s + patience_s < event.seconds:
            score.missed.append(queue.popleft())
        if queue and queue[0].start_s <= event.seconds:
            score.found.append((queue.popleft(), event))
        elif event.name in wanted:
            score.false_alarms.append(event)
    score.missed = sorted(score.missed + [span for queue in waiting.values() for span in queue])
    return score


def _joined(spans: Sequence[Span], gap_s: float) -> list[Span]:
    """A state that is labelled in pieces is one state."""
    joined: list[Span] = []
    for span in spans:
        if joined and joined[-1].name == span.name and span.start_s - joined[-1].end_s < gap_s:
            joined[-1] = joined[-1]._replace(end_s=max(joined[-1].end_s, span.end_s))
        else:
            joined.append(span)
    return joined
