"""Copies of layers, for a model that must not change when its source is trained on."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.layers.base import Layer, Parameter, Scaling

if TYPE_CHECKING:
    from collections.abc import Sequence


def copied(layers: "Sequence[Layer]") -> tuple[Layer, ...]:
    """Each is rebuilt from its settings, as from a file. One that holds nothing to train is shared."""
    return tuple([_copy(layer) for layer in layers])


def _copy(layer: Layer) -> Layer:
    members, tensors = layer.contents()
    if not tensors:
        return layer
    twin = type(layer)(*[_setting(setting) for setting in layer.settings])
    for own, source in zip(twin.contents()[0], members):
        if isinstance(source, Scaling):
            own.state = tuple([Parameter(x.shape) for x in source.state])
    for own, source in zip(twin.contents()[1], tensors):
        own.data = array("f", source.data)
    return twin


def _setting(setting: object) -> object:
    if isinstance(setting, (list, tuple)):
        return type(setting)([_setting(item) for item in setting])
    return _copy(setting) if isinstance(setting, Layer) else setting
