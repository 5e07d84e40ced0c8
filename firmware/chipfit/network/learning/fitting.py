"""`Trainer.fit`: prepares the model, and runs the epochs."""

import gc
import sys
from array import array
from struct import calcsize

from chipfit import TYPE_CHECKING
from chipfit.data.dataset import Dataset
from chipfit.memory import HAS_SMALL_HEAP
from chipfit.network.learning.history import History
from chipfit.network.learning.optimizers import diverged
from chipfit.network.learning.reserving import no_room_to_train, release_training, reserve
from chipfit.network.model import Sequential

if TYPE_CHECKING:
    from chipfit.network.learning.preparing import Preparation
    from chipfit.network.learning.trainer import Config, Trainer

_LARGE_PARAMETER = 9000
# So small a model is not worth a collection to learn how much is free.
_FEW_VALUES = 1000
_WORDS_TO_PREPARE = 13_000
_EPOCHS_BETWEEN_COLLECTIONS = 128


def fit(trainer: "Trainer", train: Dataset, val: Dataset | None, config: "Config") -> History:
    model = trainer.model
    is_tight = _is_tight(trainer)
    # In a list, so that no frame holds on to its code once it has done its work.
    preparation = [_preparation(trainer, train, val, config, is_tight)]
    if not (model.features or model.byte_scaling):
        return _fit(trainer, config, preparation, train, val, is_tight)
    from chipfit.learning.sweeping import inputs_of

    with inputs_of(model, train) as inputs, inputs_of(model, val) as val_inputs:
        return _fit(trainer, config, preparation, inputs, val_inputs, is_tight)


def _is_tight(trainer: "Trainer") -> bool:
    """Whether gradients and moments would leave little of the heap. The decliner is then taught last."""
    count = sum([tensor.size for tensor in trainer.model.tensors])
    if count < _FEW_VALUES or not hasattr(gc, "mem_free") or trainer.optimizer.has_state():
        return False
    gc.collect()
    return gc.mem_free() < 4 * count * (1 + trainer.optimizer.moments) + calcsize("P") * _WORDS_TO_PREPARE


def _preparation(
    trainer: "Trainer", train: Dataset, val: Dataset | None, config: "Config", is_tight: bool
) -> "Preparation":
    try:
        # The chip's heap is in parts, and the code that follows would split the last that can hold
        # a large gradient. With moments, so large a model hardly fits anyway.
        if sys.platform == "esp32" and not trainer.optimizer.moments:
            for parameter in trainer.model.trained_parameters():
                if parameter.size > _LARGE_PARAMETER and not parameter.learns:
                    parameter.keep_gradient(True)
        from chipfit.network.learning.preparing import Preparation

        return Preparation(trainer, train, val, config)
    except MemoryError:
        raise no_room_to_train(trainer.model, trainer.optimizer, config.batch_size) from None


def _fit(
    trainer: "Trainer", config: "Config", preparation: "list[Preparation]", train: Dataset,
    val: Dataset | None, is_tight: bool,
) -> History:  # fmt: skip
    try:
        job, before = preparation.pop().prepare(train, val, is_tight), trainer.epochs_done
    except MemoryError:
        raise no_room_to_train(trainer.model, trainer.optimizer, min(config.batch_size, len(train))) from None
    try:
        return _epochs(trainer, config, train, val, is_tight, *job)
    finally:
        mapping = job[0]
        if is_tight and mapping and (trainer.epochs_done > before or not config.epochs):
            try:
                _teach(trainer.model, train, mapping)
            except MemoryError:
                # Rather the optimiser starts afresh than the model never declines.
                trainer.forget_programs()
                release_training(trainer.model, trainer.optimizer)
                _teach(trainer.model, train, mapping)


def _epochs(
    trainer: "Trainer", config: "Config", train: Dataset, val: Dataset | None, is_tight: bool,
    mapping: array | None, val_mapping: array | None, loss: str, taught: list[int], has_classes: bool,
    hopeless: float, limits: tuple,
) -> History:  # fmt: skip
    model, history, count = trainer.model, History(), len(train)
    batch, steps, best, weights = min(config.batch_size, count), None, None, None
    cursors, training, judging = [], None, None
    if config.balance:
        from chipfit.network.learning.balancing import class_weights

        weights = class_weights(model, train, mapping)
    if config.patience:
        from chipfit.network.learning.stopping import BestWeights

        best = BestWeights(model, config.patience)
    for epoch in range(1, config.epochs + 1):
        # A callback may have frozen a layer.
        if (
            steps is None
            or (config.on_epoch and steps is not trainer.steps(loss, weights))
            or steps.revision != model.revision.count
        ):
            steps, cursors, training, judging = None, [], None, None
            steps, count = trainer.steps(loss, weights), len(train)
            steps.is_short = steps.is_short or is_tight
            _tidy()
            cursors = reserve(steps, batch, (train,) if val is None else (train, val))
            training = steps.training(train, batch)
            judging = None if val is None else steps.judging(val, batch, limits)
            model.note_taught(taught)
        trainer.epochs_done += 1
        assert training
        latest = steps.train(training, cursors[0].blocks(trainer.epochs_done), mapping, batch, count)
        history.loss.append(latest)
        if latest > hopeless:
            raise diverged()
        if judging is not None:
            assert val
            latest, accuracy = steps.means(judging, val, cursors[1], val_mapping)
            history.val_loss.append(latest)
            if has_classes:
                history.val_accuracy.append(accuracy)
        elif weights and best is not None:
            latest = steps.means(steps.judging(train, batch), train, cursors[0], mapping)[0]
        if not epoch % _EPOCHS_BETWEEN_COLLECTIONS:
            _tidy()
        if config.lr_decay != 1:
            trainer.optimizer.lr *= config.lr_decay
        is_over = best is not None and best.is_stale(latest)
        if config.verbose and (epoch % config.print_every == 0 or epoch == config.epochs or is_over):
            print(history)
        if (config.on_epoch and config.on_epoch(epoch, history) is True) or is_over:
            break
    if best is not None:
        best.restore()
    if steps is not None and steps.is_in_passes(batch):
        # The passes took all the heap there was, and saving or predicting comes next.
        steps.free()
    return history


def _tidy() -> None:
    """So that what lasts, as programs and the history do, fills gaps rather than splits a small heap."""
    if HAS_SMALL_HEAP:
        gc.collect()


def _teach(model: Sequential, inputs: Dataset, mapping: array) -> None:
    from chipfit.declining.learning import teach

    teach(model, inputs, mapping)
