"""Where everything is. A new kind of model, front end or layer needs a line here, and nothing else."""

#   Name        is public. If it has two lines, the second also learns, and is used where the build can train.
#   Name=kind   is also the class that loads files of that kind.
#   _name       is no public name, but a part that code further down calls through `named`.
# `python -m chipfit_host.build.completion` tells editors of a new name.
TABLE = """
submodules: _path_of
runtime: backend preload
runtime.container: load
data.dataset: Dataset=dataset
signal.window: Window
signal.summary: Features=summary
signal.spectrum: Spectrum=spectrum
signal.mfcc: MFCC=mfcc
signal.rocket: MiniRocket=rocket
layers: Layer Parameter Dense ReLU Standardize
layers.reshaping: Flatten Reshape
layers.activations: LeakyReLU Sigmoid Tanh GELU Softmax Dropout
layers.spatial: Conv1D Conv2D MaxPool1D MaxPool2D AvgPool1D AvgPool2D GlobalAvgPool
layers.spatial: DepthwiseConv1D DepthwiseConv2D
layers.transposing: ChannelsFirst ChannelsLast
layers.clipped: ReLU6 HardSwish
layers.residual: Residual
layers.normalization: BatchNorm1D BatchNorm2D LayerNorm
layers.attention: Attention
models.network: Sequential=network MLP
models.cnn: CNN1D
models.int8: Int8Network=int8
models.backbone: Backbone=backbone
models.linear: SEFR=sefr LDA=lda
models.novelty: Novelty=novelty
models.ridge: Ridge=ridge
models.forest: Forest=forest
train.one_pass.sefr: SEFR
train.one_pass.lda: LDA
train.one_pass.novelty: Novelty
train.one_pass.ridge: Ridge
train.forest: Forest
train.selftest: _check_a_step
train.growing: _add_output
train.network.scaling: _fit_scaling
train.network.gradients: _trainable
train.network.loop: _loop_of
train.network.trainer: Trainer
train.network.optimizers: SGD Adam
train.network.two_layer: train_step
train.network.loop: cross_entropy cross_entropy_backward binary_ce binary_ce_backward
train.network.loop: mse mse_backward mae mae_backward
train.rocket: _fit_rocket
train.search: search
train.quantize: quantize
console: teach
"""


def entries(can_train: bool) -> dict[str, str]:
    """The module of each name, and for each "=kind" its class's name."""
    found = {}
    for line in TABLE.strip().split("\n"):
        home, names = line.split(":")
        for entry in names.split():
            name, _, kind = entry.partition("=")
            if can_train or name not in found:
                found[name] = home
            if kind:
                found["=" + kind] = name
    return found
