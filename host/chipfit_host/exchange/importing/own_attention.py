"""Attention and scaling's tails as `chipfit export` writes them, known by writing them anew and comparing."""

import numpy as np
from onnx import numpy_helper

import chipfit as cf
from chipfit_host.exchange.exporting.layers import write_attention, write_tails
from chipfit_host.exchange.exporting.writer import Writer
from chipfit_host.exchange.importing.chain import Chain
from chipfit_host.exchange.importing.graph import Node
from chipfit_host.exchange.importing.onnx_file import attributes_of
from chipfit_host.exchange.internals import Tracer, set_values


def read_attention(chain: Chain, nodes: list[Node]) -> int:
    """The number of nodes that it takes; 0 if these are something else."""

    def constants(operator: str) -> list[np.ndarray]:
        """Those of the query, the key, the value and the projection."""
        found = [
            node for node in nodes if node.operator == operator and graph.flowing(node) == node.inputs[:1]
        ]
        return [graph.constant(node, 1) for node in found[:4]]

    if [node.operator for node in nodes[:3]] != ["MatMul", "Add", "Reshape"]:
        return 0
    graph, written = chain.graph, Writer()
    try:
        weights, biases = [weight.T for weight in constants("MatMul")], constants("Add")
        values = [np.concatenate(weights[:3]), np.concatenate(biases[:3]), weights[3], biases[3]]
        layer = cf.Attention(chain.shape[-1], int(graph.constant(nodes[2], 1)[2]))
        set_values(layer, values)
    except (ValueError, IndexError):
        return 0
    write_attention(written, Writer.INPUT, layer, Tracer(chain.shape[1:]))
    if not _start_alike(chain, nodes, written):
        return 0
    chain.add(nodes[0], layer, *values)
    return len(written.nodes)


def read_tails(chain: Chain, nodes: list[Node]) -> int:
    """Gives them to the scaling before them. The number of nodes that they take, or 0."""
    step, written = chain.last(cf.Standardize), Writer()
    if not step or [node.operator for node in nodes[:3]] != ["Clip", "Sub", "Abs"]:
        return 0
    start = float(chain.graph.constant(nodes[0], 2))
    write_tails(written, Writer.INPUT, start)
    if not _start_alike(chain, nodes, written):
        return 0
    step.layer.settings = cf.Standardize(start).settings
    return len(written.nodes)


def _start_alike(chain: Chain, nodes: list[Node], written: Writer) -> bool:
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in written.constants}
    results = {Writer.INPUT: chain.result}
    for node, wanted in zip(nodes, written.nodes, strict=False):
        form = (wanted.op_type, attributes_of(wanted), len(wanted.input))
        if (node.operator, node.attributes, len(node.inputs)) != form or not all(
            node.inputs[place] == results[name]
            if name in results
            else np.array_equal(chain.graph.constant(node, place), constants[name])
            for place, name in enumerate(wanted.input)
        ):
            return False
        results[wanted.output[0]] = node.output
    return len(nodes) >= len(written.nodes)
