"""Trains a network on a dataset, and evaluates it."""

from array import array

from chipfit import TYPE_CHECKING, module
from chipfit.data.dataset import Dataset
from chipfit.layers.base import Standardize
from chipfit.learning.sweeping import inputs_of
from chipfit.memory import EarlyCollection, give_back
from chipfit.network.learning import losses
from chipfit.network.learning.model import Sequential
from chipfit.network.learning.optimizers import Optimizer, diverged
from chipfit.network.learning.step import Passes, Step, give_up_training, is_small
from chipfit.runtime.checks import bad_setting, expect, real, whole

if TYPE_CHECKING:
    from collections.abc import Callable, Generator

    from chipfit.network.learning.options import BestWeights
    from chipfit.network.learning.single_step import SingleStep
    from chipfit.network.learning.user_batches import Answers, Batch

    Steps = Generator[None, None, None]

# On standardised inputs a cross-entropy starts near 1. Adam can blow it up without ever overflowing.
DIVERGED_CROSS_ENTROPY = 1e4
_SERIES = ("loss", "val_loss", "val_accuracy")
_OPTIONS = "network.learning.options"
_DECLINING = "declining.learning"
_EVALUATION = "network.learning.evaluation"


class Config:
    """`on_epoch(epoch, history)` may return True to stop. `patience` costs a copy of the weights."""

    def __init__(
        self, epochs: int = 50, batch_size: int = 16, verbose: bool = True, print_every: int = 10,
        lr_decay: float = 1.0, patience: int | None = None,
        on_epoch: "Callable[[int, History], object] | None" = None,
        allow_forgetting: bool = False, balance: bool = False, until_loss: float = 0.0,
    ) -> None:  # fmt: skip
        self.epochs = whole("epochs", epochs, 0)
        self.batch_size = whole("batch_size", batch_size)
        self.verbose = verbose
        self.print_every = whole("print_every", print_every)
        self.lr_decay = real("lr_decay", lr_decay, 1e-30)
        self.patience = None if patience is None else whole("patience", patience)
        expect(on_epoch is None or callable(on_epoch), "on_epoch", "a function", on_epoch, TypeError)
        self.on_epoch = on_epoch
        self.allow_forgetting = allow_forgetting
        self.balance = balance
        self.until_loss = real("until_loss", until_loss, 0)


def _merged(config: Config | None, fields: dict) -> Config:
    expect(config is None or isinstance(config, Config), "config", "a Trainer.Config", config, TypeError)
    return Config(**dict(config.__dict__ if config else {}, **fields))


class History:
    """`loss`, `val_loss` and `val_accuracy` are lists of one value an epoch. Regression has no accuracy."""

    def __init__(self) -> None:
        # A list of floats takes five times the memory, so each is an array until it is asked for.
        self.series: dict[str, array | list[float]] = {name: array("f") for name in _SERIES}

    def __getattr__(self, name: str) -> list[float]:
        if name not in _SERIES:
            raise AttributeError(name)
        values = self.series[name] = list(self.series[name])
        setattr(self, name, values)
        return values

    def add(self, name: str, value: float) -> None:
        self.series[name].append(value)

    def __repr__(self) -> str:
        text = f"epoch {len(self.series['loss'])}"
        for name in _SERIES:
            if values := self.series[name]:
                text += f"  {name} {values[-1]:.4f}"
        return text


class Trainer:
    Config = Config
    # What `step` and the evaluations last used, since the next call is usually like it.
    single_step: "SingleStep | None" = None
    evaluation: tuple[tuple, Step] | None = None

    def __init__(self, model: Sequential, optimizer: Optimizer, loss: str | None = None) -> None:
        if getattr(model, "kind", "") == "int8":
            model.refuse_learning()  # type: ignore
        wanted = "a network (the others have their own fit)"
        expect(isinstance(model, Sequential), "model", wanted, model, TypeError)
        expect(isinstance(optimizer, Optimizer), "optimizer", "SGD or Adam", optimizer, TypeError)
        self.model, self.optimizer = model, optimizer
        self.loss = None if loss is None else losses.choose(model, loss, False)
        # Over all calls of `fit`. Each epoch's number is the seed of its shuffle.
        self.epochs_done = 0

    def fit(
        self, train: Dataset, config: Config | None = None, val: Dataset | None = None, **fields: object
    ) -> History:
        """Keywords override the Config's fields. A second call carries on where the first ended."""
        history = History()
        for _ in self._steps(train, val, _merged(config, fields), history, False):
            pass
        return history

    def fit_steps(
        self, train: Dataset, config: Config | None = None, val: Dataset | None = None, **fields: object
    ) -> "Generator[History, None, None]":
        """`fit`, as a generator that yields its History every few milliseconds. It may be dropped."""
        history = History()
        steps = self._steps(train, val, _merged(config, fields), history, True)
        return module("learning.pacing").paced_fit(self.model, steps, history)

    def _steps(
        self, train: Dataset, val: Dataset | None, config: Config, history: History, pauses: bool
    ) -> "Steps":
        """If it `pauses`, it yields after each step, and the model may be used there."""
        model, epochs_before = self.model, self.epochs_done
        loss, classes, mapping, val_mapping, taught = self._check(train, val, config)
        # The decliner's code would add to the epochs' peak of memory, so it is taught last if it can.
        declines_last = config.epochs and not (pauses or config.on_epoch)
        # A front end's features are extracted once, for all epochs.
        with inputs_of(model, train) as inputs, inputs_of(model, val) as val_inputs:
            try:
                with EarlyCollection():
                    inputs, val_inputs = self._scale(inputs, val_inputs, bool(classes))
                    losses.settle(model, loss, classes, train, taught if config.epochs else ())
                    if mapping and not declines_last:
                        module(_DECLINING).teach(model, inputs, mapping)
            except MemoryError:
                raise give_up_training(model, self.optimizer, min(config.batch_size, len(train))) from None
            try:
                yield from self._epochs(
                    config, loss, (inputs, mapping), (val_inputs, val_mapping), history, pauses
                )
            finally:
                if declines_last and self.epochs_done > epochs_before:
                    give_back(history.series)
                    if mapping:
                        self._teach_last(_DECLINING, inputs, mapping)
            if not classes:
                self._teach_last("declining.learning_intervals", inputs, val_inputs)

    def _check(self, train: Dataset, val: Dataset | None, config: Config) -> tuple:
        """Changes nothing. Gives the loss, the classes, each dataset's mapping to them, and those taught."""
        model, val_mapping = self.model, None
        loss, classes, mapping = losses.match(model, self.loss, train)
        if val is not None:
            val_mapping = losses.match(model, self.loss, val, classes)[2]
            expect(
                val.n_targets == train.n_targets, "val", "labels or targets, as in training", val.n_targets
            )
        expect(mapping or not config.balance, "balance", "labels", "targets")
        taught = [mapping[label] for label, count in enumerate(train.counts()) if count] if mapping else []
        lacking = mapping and classes and [classes[label] for label in model.taught if label not in taught]
        if lacking and not config.allow_forgetting:
            raise bad_setting(
                "allow_forgetting",
                f"the data has no samples of {lacking}, so the model would forget them: "
                "add some, or pass allow_forgetting=True",
            )
        train.check_values()
        return loss, classes, mapping, val_mapping, taught

    def _scale(self, train: Dataset, val: Dataset | None, has_classes: bool) -> tuple:
        """Fits the scaling of the inputs, and of any targets. Gives the datasets to train on."""
        model = self.model
        # Each gradient is one block, so they come before the code below is strewn over the heap.
        if is_small(model, 1):
            self.optimizer.keep_moments(model.collect_params())
        else:
            module("network.learning.planning").stream_if_too_large(model, self.optimizer, train, val)
            model.collect_params()
        if not has_classes:
            train, val = module("network.learning.regression").prepare(model, train, val)
        module("network.learning.scaling").scale_inputs(model, train, False)
        return train, val

    def _epochs(
        self, config: Config, loss: str, train: tuple, val: tuple, history: History, pauses: bool
    ) -> "Steps":
        """`train` and `val` are each a dataset, and the mapping of its labels to the model's classes."""
        model, has_val, best = self.model, val[0] is not None, None
        if config.patience:
            best = module(_OPTIONS).BestWeights(model, config.patience)
            if config.balance and not has_val:
                # Patience goes by the balanced loss, and only an evaluation gives that.
                val = train
        is_bounded = loss in losses.OF_LOGITS and isinstance(model.layers[0], Standardize)
        # The training's and any evaluation's. A generator's variables can outlast it, so none holds a Step.
        passes: list[Passes] = []
        for epoch in range(1, config.epochs + 1):
            # Steps are recorded once, unless a callback freezes a layer or changes the optimiser.
            if not (passes and passes[0].step.is_for(model, self.optimizer)):
                # The old buffers go before the new ones come.
                passes.clear()
                self._record_passes(passes, config, loss, train, val)
            self.epochs_done += 1
            for at in range(len(passes)):
                seed = None if at else self.epochs_done
                if pauses:
                    yield from passes[at].in_steps(seed)
                else:
                    passes[at].run(seed)
                if seed and is_bounded and passes[0].step.means()[0] > DIVERGED_CROSS_ENTROPY:
                    raise diverged()
            if self._end_epoch(epoch, config, history, passes, has_val, best):
                break
        passes.clear()
        if best:
            best.restore()

    def _record_passes(
        self, passes: list[Passes], config: Config, loss: str, train: tuple, val: tuple
    ) -> None:
        """Allocates all that the epochs take."""
        model, batch = self.model, min(config.batch_size, len(train[0]))
        weights = val_weights = None
        try:
            # A small network leaves nothing behind from here on, so its garbage may lie where it falls.
            with EarlyCollection(not is_small(model, batch)):
                if config.balance:
                    weights = module(_OPTIONS).class_weights(model, *train)
                    val_weights = None if val[0] is None else module(_OPTIONS).class_weights(model, *val)
                step = Step(model, loss, train[0], batch, self.optimizer, weights)
                passes.append(Passes(step, *train))
                if val[0] is not None:
                    passes.append(
                        Passes(Step(model, loss, val[0], step.rows, None, val_weights, step.pool), *val)
                    )
                step.prepare_update()
        except MemoryError:
            step = None
            passes.clear()
            raise give_up_training(model, self.optimizer, batch) from None

    def _end_epoch(
        self, epoch: int, config: Config, history: History, passes: list[Passes], has_val: bool,
        best: "BestWeights | None",
    ) -> bool:  # fmt: skip
        """Gives whether it was the last."""
        loss, (latest, accuracy) = passes[0].step.means()[0], passes[-1].step.means()
        history.add("loss", loss)
        if has_val:
            history.add("val_loss", latest)
            if self.model.classes:
                history.add("val_accuracy", accuracy)
        if config.lr_decay != 1:
            self.optimizer.lr *= config.lr_decay
        is_last = bool(best and best.has_stalled(latest)) or loss < config.until_loss
        if config.verbose and (epoch % config.print_every == 0 or epoch == config.epochs or is_last):
            print(history)
        return bool(config.on_epoch and config.on_epoch(epoch, history) is True) or is_last

    def _teach_last(self, teacher: str, inputs: Dataset, more: array | Dataset | None) -> None:
        """The decliner, or the error bars. The epochs must not be lost, so gradients make way if need be."""
        model, decliner = self.model, self.model.decliner
        with EarlyCollection():
            try:
                return module(teacher).teach(model, inputs, more)
            except MemoryError:
                model.decliner = decliner
            for parameter in self.optimizer.keep_moments(model.trained_parameters()):
                parameter.drop_gradient()
            module(teacher).teach(model, inputs, more)

    def step(self, x: "Batch", y: "Answers") -> float:
        """One update on one batch: rows, or what `next_batch` gave. Returns the loss before it."""
        single = self.single_step
        rows = 0 if single is None else single.take_again(self, x, y)
        if not rows:
            from chipfit.network.learning.single_step import take_batch

            # Not held here, so that its buffers can go before new ones come.
            single = None
            single, rows = take_batch(self, x, y), len(y)
        return single.update(rows)  # type: ignore

    def evaluate_loss(self, data: Dataset, batch_size: int = 32) -> float:
        return module(_EVALUATION).loss_and_accuracy(self, data, batch_size, False)[0]

    def evaluate_accuracy(self, data: Dataset, batch_size: int = 32) -> float:
        return module(_EVALUATION).loss_and_accuracy(self, data, batch_size, True)[1]

    def evaluate_r2(self, data: Dataset, batch_size: int = 32) -> float:
        """The share of the targets' variance that the model explains; with several, the mean of those."""
        return module(_EVALUATION).r2(self, data)
