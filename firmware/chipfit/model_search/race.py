"""Cross-validates candidates one after another, each only for as long as it keeps up with the best."""

import gc

from chipfit import TYPE_CHECKING
from chipfit.learning.extraction import extracted
from chipfit.memory import zeros
from chipfit.model_search.heap import Frugally, has_large_heap
from chipfit.model_search.limits import Limits, Skip, TooLarge, cost_of_front_end, cost_of_model
from chipfit.model_search.scoring import loss_weights, mean_loss
from chipfit.runtime.checks import SettingError

if TYPE_CHECKING:
    from collections.abc import Callable

    from chipfit.data.dataset import Dataset
    from chipfit.model_search.trial import Trial
    from chipfit.signal.front_end import FrontEnd

    Folds = list[tuple[Dataset, Dataset]]

_FOLDS = 5
# Fewer samples than these are dealt into folds again, since the deal decides much of a score.
_FEW_SIGNALS = 150
_FEW_ROWS = 600
_MOST_DEALS = 3
_WIDEST_TO_REPEAT = 48
# More folds than hold so many samples would hardly sharpen a score.
_ENOUGH_SAMPLES = 2000
# A candidate is dropped once it trails by so many standard errors.
_HOPELESS = 1.5
# Two are level if their losses differ by less than this share of the lower one, or than the second figure.
_LEVEL_SHARE = 0.01
_LEVEL_LOSS = 0.001
# In bytes, as floats. On a small heap, a larger one is read from its file.
_SMALL_TABLE = 32_768
# Features a channel.
_THIN_ROCKET = 80


class Race:
    def __init__(
        self, data: "Dataset", limits: Limits, balance: bool, seed: int, report: "Callable[[Trial], object]"
    ) -> None:
        self._data, self._limits, self._seed, self._report = data, limits, seed, report
        self._weights = loss_weights(data, balance)
        self._finished: list[Trial] = []
        # The first that is known to fit, in case none finishes.
        self._fallback: Trial | None = None
        # Of the current front end: its bytes and instructions, and the time that it takes over the data.
        self._front_cost, self._front_seconds = (0, 0), 0.0
        self._seconds_a_tree = 0.0
        self._smallest_skipped: Trial | None = None

    def winner(self) -> "Trial | None":
        """The smallest of those that are level with the best."""
        if not self._finished:
            return self._fallback
        leader = self._leader()
        least, features = leader.loss(), leader.features
        bar = least + max(_LEVEL_SHARE * least, _LEVEL_LOSS)
        if features and features.kind == "rocket" and features.n_features < _THIN_ROCKET * features.shape[0]:
            # Spread so thinly over the channels it is erratic, and has to lead by more than chance.
            bar = max(bar, least + _HOPELESS * self._spread(2 * least) / len(self._data) ** 0.5)
        return min([trial for trial in self._finished if trial.loss() <= bar], key=lambda trial: trial.bytes)

    def nearest_miss(self) -> str:
        """Why there is no winner."""
        trial = self._smallest_skipped
        assert trial
        cost = f", of {trial.bytes} bytes and {trial.instructions} instructions," if trial.bytes else ""
        return f"{trial.name}{cost} was {trial.state}"

    def _leader(self) -> "Trial":
        return min(self._finished, key=lambda trial: trial.loss())

    def run(self, trials: "list[Trial]") -> bool:
        """Tries models that share a front end. False if all were too large."""
        features, fits = trials[0].features, False
        if not has_large_heap() and (features or 4 * len(self._data) * self._data.n_features > _SMALL_TABLE):
            self._data.release()
        try:
            with Frugally():
                self._front_cost = self._admit(features) if features else (0, 0)
            started = self._limits.now()
            # The code that trains is yet to be loaded, and takes much of a small heap.
            with extracted(self._data, features, parts=3 if has_large_heap() else 10) as inputs:
                self._front_seconds = self._limits.now() - started
                with Frugally():
                    folds = self._folds(inputs)
                for trial in trials:
                    fits |= self._try(trial, inputs, folds)
        except (MemoryError, Skip) as error:
            for trial in trials:
                fits |= not trial.state and self._skip(trial, error)
        if features:
            features.release()
        return fits

    def _try(self, trial: "Trial", inputs: "Dataset", folds: "Folds") -> bool:
        try:
            with Frugally():
                self._measure(trial, inputs)
                self._validate(trial, folds)
        except (MemoryError, ValueError, Skip) as error:
            return self._skip(trial, error)
        self._report(trial)
        return True

    def _skip(self, trial: "Trial", error: Exception) -> bool:
        """Says whether it was for another reason than its size."""
        is_short = isinstance(error, MemoryError)
        trial.state = "skipped: " + ("no memory to train it" if is_short else str(error))
        if trial is self._fallback and not isinstance(error, Skip):
            self._fallback = None
        trial.score = trial.score if trial is self._fallback else None
        smallest = self._smallest_skipped
        if not (smallest and smallest.bytes) or 0 < trial.bytes < smallest.bytes:
            self._smallest_skipped = trial
        self._report(trial)
        return not (is_short or isinstance(error, (TooLarge, SettingError)))

    def _admit(self, features: "FrontEnd") -> tuple[int, int]:
        """Its cost. It is judged by itself first, as running it may take longer than all its models."""
        self._check_time(0, 0)
        if features.needs_fitting:
            features.fit(self._data)
        cost = cost_of_front_end(features)
        self._check_size(*cost)
        if self._limits.seconds:
            x = zeros(self._data.n_features, "B" if features.ignores_offset else "f")
            out = zeros(features.n_features)
            features.of_flat(x, out)
            started = self._limits.now()
            features.of_flat(x, out)
            seconds = (self._limits.now() - started) * len(self._data)
            self._check_time(seconds, seconds)
        return cost

    def _folds(self, inputs: "Dataset") -> "Folds":
        from chipfit.data.subsets import way_of

        few = _FEW_SIGNALS if len(self._data.shape) > 1 else _FEW_ROWS
        deals = range(min(-(-few // len(inputs)), _MOST_DEALS if has_large_heap() else 1))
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

    def _measure(self, trial: "Trial", inputs: "Dataset") -> None:
        """Trains on all the data, a network for an epoch only, to see whether that fits and what it costs."""
        trees, most_bytes = trial.options.get("trees", 0), self._limits.bytes
        self._check_time(trees * self._seconds_a_tree, trees * self._seconds_a_tree)
        while True:
            started, model = self._limits.now(), trial.build(True)
            with Frugally():
                trial.train(model, inputs, lambda *_: True)
            with Frugally():
                seconds, cost = self._limits.now() - started, cost_of_model(model)
            trial.bytes, trial.instructions = cost[0] + self._front_cost[0], cost[1] + self._front_cost[1]
            if not (trees and most_bytes and trial.bytes > most_bytes):
                break
            # Its trees get what the rest of the model leaves.
            own, model = trial.options.get("max_bytes", cost[0]), None
            trial.options["max_bytes"] = max(min(own, cost[0]) - (trial.bytes - most_bytes) - 64, 1)
        self._seconds_a_tree = seconds / trees if trees else self._seconds_a_tree
        trial.seconds = self._front_seconds + seconds
        self._check_size(trial.bytes, trial.instructions)
        self._fallback = self._fallback or trial

    def _validate(self, trial: "Trial", folds: "Folds") -> None:
        def after_epoch(epoch: int, _: object) -> None:
            epochs, seconds = trial.training["epochs"], self._limits.now() - started
            # Not from the first epochs alone, which include the recording.
            if epoch >= min(epochs, 5):
                trial.seconds = self._front_seconds + seconds * epochs / epoch * len(self._data) / len(train)
            self._check_time(0, trial.seconds)

        for train, validation in folds:
            self._check_time(trial.seconds - self._front_seconds, trial.seconds)
            gc.collect()
            started, model = self._limits.now(), trial.build(True)
            trial.train(model, train, after_epoch if self._limits.seconds else None)
            trial.add_fold(mean_loss(model, validation, self._weights), len(validation))
            model = None
            if len(trial.folds) < len(folds) and self._finished and self._is_hopeless(trial):
                trial.state = "dropped"
                return
        trial.state = "tried"
        self._finished += [trial] if folds else []

    def _is_hopeless(self, trial: "Trial") -> bool:
        """Compares it with the leader on the same folds."""
        leader, seen = self._leader(), trial.samples()
        own, best = trial.loss(), leader.loss(len(trial.folds))
        # Only the folds that are left could make up the gap.
        error = self._spread(own + best) * (max(1 - seen / leader.samples(), 0) / seen) ** 0.5
        return own - best > _HOPELESS * error + _LEVEL_LOSS

    def _spread(self, loss: float) -> float:
        """For one sample. A count of mistakes varies by its root, and a sum of squares in proportion."""
        return loss if self._data.n_targets else loss**0.5

    def _check_size(self, size: int, instructions: int) -> None:
        self._limits.check_size(size, instructions)
        if self._finished and (best := self.winner()) and not best.loss() and size >= best.bytes:
            raise Skip("a smaller one makes no mistake")

    def _check_time(self, next_step: float, own_training: float) -> None:
        """Leaves time to train the winner on all the data. It never ends the search with nothing."""
        if self._limits.seconds and (best := self.winner()):
            self._limits.check_time(next_step + max(own_training, best.seconds))
