"""A front end as `chipfit export` writes it. It is known by writing it anew and comparing."""

from array import array
from typing import Any

import onnx

import chipfit as cf
from chipfit.signal.front_end import FrontEnd
from chipfit_host.exchange.exporting.features import write_features
from chipfit_host.exchange.exporting.writer import Writer
from chipfit_host.exchange.importing.limits import MOST_WEIGHTS, check_count
from chipfit_host.exchange.internals import Shape


class _Values(list):
    """An array in a note, as a front end reads one from a file."""

    def read(self, count: int, typecode: str = "f") -> array:
        if len(self) != count:
            raise ValueError(f"expected {count} values, got {len(self)}")
        return array(typecode, self)


def take_front_end(graph: onnx.GraphProto, shape: Shape, noted: Any) -> tuple[FrontEnd, str] | None:
    """The one that a graph starts with, and its result's name. Its nodes are removed."""
    if noted is None and not (len(shape) == 2 and graph.node[0].op_type == "Slice"):
        return None
    # Version 0.1.0 had only Features, and did not note them.
    front_end = cf.class_of(noted["kind"]).restore(_readable(noted)) if noted else cf.Features(*shape)
    if front_end.shape != shape:
        return None
    check_count("readings times features", shape[-1] * front_end.n_features, 2 * MOST_WEIGHTS)
    written = Writer()
    result = write_features(written, Writer.INPUT, front_end)
    count = len(written.nodes)
    if (
        graph.node[:count] != written.nodes
        or graph.initializer[: len(written.constants)] != written.constants
    ):
        return None
    del graph.node[:count]
    return front_end, result


def _readable(noted: object) -> object:
    if isinstance(noted, dict):
        return {name: _readable(value) for name, value in noted.items()}
    return _Values(map(_readable, noted)) if isinstance(noted, list) else noted
