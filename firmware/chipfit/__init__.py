"""Machine learning that trains on an ESP32-S3. Each public name imports its module when it is first used."""

import sys

from chipfit.loader import is_training

__version__ = "0.3.0.dev0"

# An inference-only build sets this, and leaves out every module that learns.
TRAINING_ENABLED = True

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

    from chipfit.model import Model
    from chipfit.public import *  # noqa: F403

# Each line has public names, and then their module. A second module serves a build that cannot train.
# "=kind" marks the class before it as the one that makes that kind and loads its files.
# The last two groups are the kinds of model that can be trained. A search tries the first of them, in order.
# `python -m chipfit_host.build.completion` tells editors of a new name.
TABLE = """
 backend preload : runtime.program
 load : storage.reading
 Dataset =dataset : data.dataset
 Layer Parameter Dense ReLU Standardize : layers.base
 Sequential =network : network.learning.model network.model
 Trainer : network.learning.trainer
 SGD Adam : network.learning.optimizers
 Model : model
 Window : signal.window
 Raw =raw : signal.front_end
 Features =summary Spectrum =spectrum : signal.spectrum
 MFCC =mfcc : signal.mfcc
 Microfrontend =micro KeywordMFCC =keyword_mfcc : signal.sound
 MiniRocket =rocket : signal.rocket_learning signal.rocket
 Flatten Reshape ChannelsFirst ChannelsLast : layers.shapes
 LeakyReLU ReLU6 HardSwish Sigmoid Tanh GELU ELU SiLU Softmax Dropout : layers.activations
 Conv1D Conv2D DepthwiseConv1D DepthwiseConv2D : layers.spatial
 MaxPool1D MaxPool2D AvgPool1D AvgPool2D GlobalAvgPool : layers.spatial
 BatchNorm1D BatchNorm2D LayerNorm : layers.normalization
 Attention : layers.attention
 RNN GRU LSTM : layers.recurrent
 Residual Concat Multiply Slice : layers.branching
 Int8Network =int8 : int8.model
 quantize : int8.learning
 Backbone =backbone : network.backbone
 CellGrid =grid : network.grid
 Streaming =streaming : network.streaming
 Detector =detector : network.detector
 calibrate : declining.learning_intervals
 train_step : network.learning.single_step
 cross_entropy cross_entropy_backward binary_ce binary_ce_backward : network.learning.loop
 mse mse_backward mae mae_backward : network.learning.loop
 search : searching.search
 add_kind : kinds
 teach : console.teach

 LDA =lda : lda.learning lda.model
 SEFR =sefr : sefr.learning sefr.model
 Ridge =ridge : ridge.learning ridge.model
 Forest =forest : forest.learning forest.model
 MLP =mlp : network.mlp

 CNN1D =cnn GRUNetwork =gru LSTMNetwork =lstm : network.signals
 Novelty =novelty : novelty.learning novelty.model
 Spotter =spotter : spotter.learning spotter.model
"""
added_kinds: "dict[str, type[Model]]" = {}


def module(path: str) -> "ModuleType":
    """One of the package's modules, imported only now."""
    return __import__("chipfit." + path, None, None, ("",))


def home_of(name: str) -> str:
    """The module of a public name, or "" for any other."""
    if (at := TABLE.find(f" {name} ")) < 0 or not name[:1].isalpha():
        return ""
    homes = TABLE[at : TABLE.find("\n", at)].partition(":")[2].split()
    return homes[0 if TRAINING_ENABLED else -1] if homes else ""


def named(name: str) -> "Any":
    if not (home := home_of(name)):
        raise AttributeError("chipfit has no " + name)
    if not TRAINING_ENABLED and is_training(home):
        raise training_left_out()
    if "chipfit." + home not in sys.modules:
        module("memory").collect_on_small_heap()
    thing = getattr(module(home), name)
    setattr(sys.modules["chipfit"], name, thing)
    return thing


def class_of(kind: str) -> "Any":
    """The class that makes models of a kind, and loads their files."""
    if kind in added_kinds:
        return added_kinds[kind]
    if (end := TABLE.find(f" ={kind} ")) < 0:
        raise ValueError(f"this chipfit knows no kind called {kind}")
    return named(TABLE[TABLE.rfind(" ", 0, end) + 1 : end])


def training_left_out() -> AttributeError:
    return AttributeError(
        "this build cannot train: it was made with TINY_AI_TRAINING_ENABLED=0 (--inference-only)"
    )


if not TYPE_CHECKING:
    __getattr__ = named
