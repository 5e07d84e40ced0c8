"""Cross-validates candidates one after another, each only for as long as it keeps up with the best."""

import time

from chipfit import TYPE_CHECKING, module
from chipfit.kinds import kind_names
from chipfit.learning.extraction import extracted
from chipfit.learning.validation import loss_weights, mean_loss
from chipfit.memory import HAS_SMALL_HEAP, ROOM, zeros
from chipfit.runtime.checks import SettingError
from chipfit.searching.trial import NO_MEMORY, TemporaryModules, Trial, is_forecast, margins

if TYPE_CHECKING:
    from collections.abc import Callable

    from chipfit.data.dataset import Dataset
    from chipfit.signal.front_end import FrontEnd

    Folds = list[tuple[Dataset, Dataset]]

_FOLDS = 5
# Each keeps its front end in memory while the winner is trained.
_RUNNERS_UP = 2
# Fewer samples than these are dealt into folds again, since the deal decides much of a score.
_FEW_SIGNALS, _FEW_ROWS, _MOST_DEALS = 150, 600, 3
_WIDEST_TO_REPEAT = 48
# More folds than hold so many samples would hardly sharpen a score.
_ENOUGH_SAMPLES = 2000
# A candidate is dropped once it trails by so many standard errors.
_DROPPING_ERRORS = 1.5
# Two are level if their losses differ by less than this share of the lower one, or than the second figure.
_LEVEL_SHARE, _LEVEL_LOSS = 0.01, 0.001
# Likewise if one has this share of the other's room, or so much that more would be of no use.
_LEVEL_ROOM, _AMPLE_ROOM = 0.9, 5
# Features a channel.
_THIN_ROCKET = 80
_LOWEST_SOUND_HZ = 4000


def front_end_of_sound(data: "Dataset") -> str | None:
    """The one that holds up best live: MFCC for short sounds, and the spectrum for steady ones."""
    if len(data.shape) == 2 and data.shape[0] == 1 and (data.rate_hz or 0) >= _LOWEST_SOUND_HZ:
        return "spectrum" if data.hop and not data.trigger_db else "mfcc"
    return None


class Skip(Exception):
    """Ends a candidate, for the reason given."""


class TooLarge(Skip):
    pass


class Race:
    """`limits` are a prediction's bytes, instructions and ms. Each may be None, as may `seconds`."""

    # The first that is known to fit, in case none finishes; and the smallest that does not.
    _fallback: Trial | None = None
    nearest_miss: Trial | None = None
    # Of the current front end: its cost, and the time that it takes over the data.
    _front_cost: tuple | None = None
    _front_seconds = 0.0

    def __init__(
        self, data: "Dataset", seconds: float | None, limits: tuple, psram: str,
        balance: bool, seed: int, report: "Callable[[Trial], object]",
    ) -> None:  # fmt: skip
        self._data, self._seed, self._report = data, seed, report
        self._seconds, self._limits, self._psram = seconds, limits, psram
        self._start, self._weights = time.time_ns(), loss_weights(data, balance)
        self._finished: list[Trial] = []
        self._seconds_an_effort: dict[str, float] = {}

    def winner(self) -> Trial | None:
        return self._best() if self._finished else self._fallback

    def _best(self) -> Trial:
        """Of those that are level with the best, and then level with the roomiest, the smallest."""
        finalists = self._finalists()
        leader = min(finalists, key=lambda trial: trial.loss())
        least = leader.loss()
        bar = least + max(_LEVEL_SHARE * least, _LEVEL_LOSS)
        if leader.front_end == "rocket" and leader.task.width < _THIN_ROCKET * self._data.shape[0]:
            # Spread so thinly over the channels it is erratic, and has to lead by more than chance.
            bar = max(bar, least + self._chance(2 * least))
        level = [trial for trial in finalists if trial.loss() <= bar]
        most = max([trial.room() for trial in level])
        enough = min(_LEVEL_ROOM * most, most, _AMPLE_ROOM)
        return min([trial for trial in level if trial.room() >= enough], key=lambda trial: trial.bytes)

    def runners_up(self, winner: Trial) -> list[Trial]:
        """Ends the race. Each is the one that would have won without those before it."""
        best = [winner]
        while len(self._finished) > 1 and len(best) <= _RUNNERS_UP:
            self._finished.remove(best[-1])
            best.append(self._best())
        return best[1:]

    def _finalists(self) -> list[Trial]:
        """Validation shows no other room or load, so a sound's usual front end stays unless it is beaten."""
        least, usual = self._leader().loss(), front_end_of_sound(self._data)
        own = [trial for trial in self._finished if usual and trial.front_end == usual]
        close = [trial for trial in own if trial.loss() <= least + self._chance(trial.loss() + least)]
        return close or self._finished

    def _chance(self, summed_losses: float) -> float:
        """The lead that chance may give one of two candidates."""
        return _DROPPING_ERRORS * self._spread(summed_losses) / len(self._data) ** 0.5

    def _leader(self) -> Trial:
        return min(self._finished, key=lambda trial: trial.loss())

    def run(self, trials: list[Trial]) -> bool:
        """Tries models that share a front end. False if all were too large."""
        data, features, fits = self._data, trials[0].task.features, False
        if HAS_SMALL_HEAP and (features or 4 * len(data) * data.n_features > ROOM // 4):
            data.release()
        if HAS_SMALL_HEAP and features:
            # The winner's last fit goes by this too: a search leaves the heap no larger gap.
            features.most_bytes_in_ram = ROOM // 10
        try:
            with TemporaryModules():
                self._front_cost = features and self._admit(features)
            started = self._now()
            with extracted(data, features) as inputs:
                self._front_seconds = self._now() - started
                with TemporaryModules():
                    folds = self._folds(inputs)
                for kind in kind_names(searched=True):
                    with TemporaryModules():
                        for trial in trials:
                            fits |= trial.kind == kind and self._try(trial, inputs, folds)
        except (MemoryError, Skip) as error:
            for trial in trials:
                fits |= not trial.state and self._skip(trial, error)
        if features:
            features.release()
        return fits

    def _try(self, trial: Trial, inputs: "Dataset", folds: "Folds") -> bool:
        try:
            self._measure(trial, inputs)
            self._validate(trial, folds)
        except (MemoryError, ValueError, Skip) as error:
            return self._skip(trial, error)
        self._report(trial)
        return True

    def _skip(self, trial: Trial, error: Exception) -> bool:
        """Says whether it was for another reason than its size."""
        is_short = isinstance(error, MemoryError)
        trial.state = NO_MEMORY if is_short else f"skipped: {error}"
        if trial is self._fallback and not isinstance(error, Skip):
            self._fallback = None
        trial.score = trial.score if trial is self._fallback else None
        nearest = self.nearest_miss
        if not (nearest and nearest.bytes) or 0 < trial.bytes < nearest.bytes:
            self.nearest_miss = trial
        self._report(trial)
        return not (is_short or isinstance(error, (TooLarge, SettingError)))

    def _admit(self, features: "FrontEnd") -> tuple:
        """Its cost. It is judged by itself first, as running it may take longer than all its models."""
        self._check_time(0, 0)
        if features.needs_fitting:
            features.fit(self._data)
        cost = module("searching.cost").cost_of_front_end(features, self._psram)
        self._check_size(cost)
        if self._seconds:
            x = zeros(self._data.n_features, "B" if features.ignores_offset else "f")
            out = features.of_flat(x, zeros(features.n_features))
            started = self._now()
            features.of_flat(x, out)
            seconds = (self._now() - started) * len(self._data)
            self._check_time(seconds, seconds)
        return cost

    def _folds(self, inputs: "Dataset") -> "Folds":
        from chipfit.data.subsets import way_of

        if is_forecast(self._data) and len(inputs) >= 2 * _FOLDS:
            # A forecast is judged only on what comes after all that it has learnt.
            latest = inputs.split(1 / _FOLDS, by="time")
            return [latest, latest[0].split(1 / (_FOLDS - 1), by="time")]
        few = _FEW_SIGNALS if len(self._data.shape) > 1 else _FEW_ROWS
        deals = range(min(-(-few // len(inputs)), 1 if HAS_SMALL_HEAP else _MOST_DEALS))
        by = way_of(inputs, "auto")
        if by == "distinct" and inputs.typecode != "f" and inputs.n_features <= _WIDEST_TO_REPEAT:
            # A few whole numbers repeat by chance, and will do so in new data too.
            by = "random"
        try:
            folds = [fold for deal in deals for fold in inputs.folds(_FOLDS, self._seed ^ deal << 20, by)]
        except ValueError:
            # With one sample a class there is nothing to hold out.
            return []
        return folds[: -(-_ENOUGH_SAMPLES * len(folds) // len(inputs))]

    def _measure(self, trial: Trial, inputs: "Dataset") -> None:
        """Trains on all the data, a network for an epoch only, to see whether that fits and what it costs."""
        expected = trial.effort * self._seconds_an_effort.get(trial.kind, 0)
        self._check_time(expected, expected)
        while True:
            started, model = self._now(), trial.build(True)
            # The code that trains and the code that costs do not fit a small heap together.
            with TemporaryModules():
                trial.train(model, inputs, lambda *_: True)
            seconds = self._now() - started
            with TemporaryModules():
                cost = module("searching.cost").cost_of_model(model, self._psram, self._front_cost)
            del model
            trial.bytes, trial.instructions, trial.ms = cost[:3]
            excess = trial.bytes - (self._limits[0] or trial.bytes)
            if excess <= 0 or "max_bytes" not in trial.options:
                break
            own = trial.bytes - (self._front_cost[0] if self._front_cost else 0)
            trial.options["max_bytes"] = max(min(trial.options["max_bytes"] or own, own) - excess - 64, 1)
        self._seconds_an_effort[trial.kind] = seconds / trial.effort
        trial.seconds = self._front_seconds + seconds
        self._check_size(cost)
        self._fallback = self._fallback or trial

    def _validate(self, trial: Trial, folds: "Folds") -> None:
        def after_epoch(epoch: int, _: object) -> None:
            epochs, seconds = trial.training["epochs"], self._now() - started
            # Not from the first epochs alone, which include the recording.
            if epoch >= min(epochs, 5):
                trial.seconds = self._front_seconds + seconds * epochs / epoch * len(self._data) / len(train)
            self._check_time(0, trial.seconds)

        for train, held_out in folds:
            self._check_time(trial.seconds - self._front_seconds, trial.seconds)
            started, model = self._now(), trial.build(True)
            trial.train(model, train, after_epoch if self._seconds else None)
            loss = mean_loss(model, held_out, self._weights)
            trial.folds.append((len(held_out), loss) + margins(model, held_out))
            trial.score = 1 - trial.loss()
            del model
            if len(trial.folds) < len(folds) and self._finished and self._trails(trial):
                trial.state = "dropped"
                return
        trial.state = "tried"
        self._finished += [trial] if folds else []

    def _trails(self, trial: Trial) -> bool:
        """Whether it is too far behind the leader, on the same folds, for the other folds to make that up."""
        leader, seen = self._leader(), trial.samples()
        own, best = trial.loss(), leader.loss(len(trial.folds))
        error = self._spread(own + best) * (max(1 - seen / leader.samples(), 0) / seen) ** 0.5
        return own - best > _DROPPING_ERRORS * error + _LEVEL_LOSS

    def _spread(self, loss: float) -> float:
        """For one sample. A count of mistakes varies by its root, and a sum of squares in proportion."""
        return loss if self._data.n_targets else loss**0.5

    def _check_size(self, cost: tuple) -> None:
        for amount, limit, unit in zip(cost, self._limits, ("bytes", "instructions", "milliseconds")):
            if limit and amount > limit:
                raise TooLarge("too many " + unit)
        for trial in self._finished:
            if not trial.loss() and trial.room() >= _AMPLE_ROOM and cost[0] >= trial.bytes:
                raise Skip("a smaller one makes no mistake")

    def _check_time(self, next_step: float, own_training: float) -> None:
        """Leaves time to train the winner on all the data. It never ends the search with nothing."""
        if not (self._seconds and (best := self.winner())):
            return
        if self._now() + next_step + max(own_training, best.seconds) > self._seconds:
            raise Skip("out of time")

    def _now(self) -> float:
        """Seconds since the race began."""
        return (time.time_ns() - self._start) / 1e9
