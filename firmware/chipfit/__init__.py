"""Machine learning that trains on an ESP32-S3. Each name loads its module when it is first used."""

import gc
import sys

__version__ = "0.1.0"

# An inference-only build has False here, and no train folder.
TRAINING_ENABLED = True

# One string takes a fraction of a dictionary's memory.
_HOMES = """
engine: backend preload
storage: load
dataset: Dataset
models: Sequential MLP CNN1D
layers: Layer Parameter Dense ReLU Standardize Flatten Reshape
layers.activations: LeakyReLU Sigmoid Tanh GELU Softmax Dropout
layers.spatial: Conv1D Conv2D MaxPool1D MaxPool2D AvgPool1D AvgPool2D GlobalAvgPool
layers.normalization: BatchNorm1D BatchNorm2D LayerNorm
layers.attention: Attention
sefr: SEFR LDA
novelty: Novelty
signal: Window Features
train.sefr: SEFR
train.lda: LDA
train.novelty: Novelty
train.trainer: Trainer
train.optimizers: SGD Adam
train.two_layer: train_step
train.console: teach
train.loop: cross_entropy cross_entropy_backward binary_ce binary_ce_backward
train.loop: mse mse_backward mae mae_backward
"""

_garbage_bytes = hasattr(gc, "threshold") and gc.mem_free() // 24


class Tidily:
    """`with Tidily():` collects garbage early, for work that leaves small objects behind.

    Left until the heap is full, garbage scatters those all over it, and then no large array fits.
    """

    def __enter__(self) -> None:
        if _garbage_bytes:
            self.usual = gc.threshold()
            gc.threshold(_garbage_bytes)

    def __exit__(self, *_: object) -> None:
        if _garbage_bytes:
            gc.threshold(self.usual)


def module(path: str) -> "Any":
    """One of the package's modules, imported only now."""
    if path.startswith("train.") and not TRAINING_ENABLED:
        raise AttributeError(
            "this build cannot train: it was made with TINY_AI_TRAINING_ENABLED=0 (--inference-only)"
        )
    if loaded := sys.modules.get("chipfit." + path):
        return loaded
    with Tidily():
        return __import__("chipfit." + path, None, None, ["*"])


def home_of(name: str) -> str:
    """The module of a public name, or "". One-pass models have two: one predicts, and one also learns."""
    homes = [line[: line.index(":")] for line in _HOMES.split("\n") if name in line.split()]
    return homes[-1 if TRAINING_ENABLED else 0] if homes else ""


def __getattr__(name: str) -> "Any":
    if not (home := home_of(name)):
        raise AttributeError("chipfit has no " + name)
    value = globals()[name] = getattr(module(home), name)
    return value


TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any
