"""Which parameters have a gradient."""

from chipfit.layers.base import Parameter
from chipfit.network.model import Sequential


def trainable(model: Sequential) -> list[Parameter]:
    """The parameters that are not frozen, each with a gradient. Frozen ones lose theirs."""
    trained = model.trained_parameters()
    for parameter in model.parameters():
        parameter.keep_gradient(parameter in trained)
    return trained
