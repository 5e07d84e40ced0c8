"""Recognises GELU, which opsets before 20 spell out as a branch of several operations."""

import math

import numpy as np

import chipfit as cf
from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.importing.chain import Chain
from chipfit_host.exchange.importing.graph import Graph, Node

TANH_GELU = "tanh approximation of GELU, only the exact one"
_erf = np.vectorize(math.erf)
_FUNCTIONS = {"Add": np.add, "Mul": np.multiply, "Div": np.divide, "Erf": _erf}
_PROBES = np.linspace(-8, 8, 65)


def read_branch(chain: Chain, nodes: list[Node]) -> int:
    """Reads the nodes from where the flow parts to where it joins again, and returns their number."""
    branch = _until_joined(chain.graph, nodes)
    # Exporters order the operations as they please, and may put the factor of a half after the join. So
    # the branch is judged by what it computes.
    gelu = _PROBES * (1 + _erf(_PROBES / math.sqrt(2))) / 2
    for count in (len(branch), len(branch) + 1):
        values = _probe(chain, nodes[:count])
        if values is not None and np.allclose(values, gelu, 1e-6, 1e-6):
            chain.add(branch[-1], cf.GELU())
            return count
    operators = [node.operator for node in branch]
    if {"Tanh", "Add", "Mul"} <= set(operators) <= {"Tanh", "Add", "Mul", "Pow"}:
        raise branch[operators.index("Tanh")].refusal(TANH_GELU)
    if operators == ["Sigmoid", "Mul"]:
        raise branch[0].refusal("SiLU")
    if operators == ["ReduceMean", "Sub"]:
        raise branch[0].refusal("normalising but LayerNormalization, which needs opset 17 or later")
    raise ChipfitError(
        f"it branches at {chain.result!r}, through {', '.join(dict.fromkeys(operators))}. chipfit reads one "
        "chain of layers, with no skip connections."
    )


def _until_joined(graph: Graph, nodes: list[Node]) -> list[Node]:
    for count, node in enumerate(nodes, 1):
        later = nodes[count:]
        wanted = {name for x in later for name in graph.flowing(x)} - {x.output for x in later}
        if wanted == {node.output}:
            return nodes[:count]
    return nodes


def _probe(chain: Chain, nodes: list[Node]) -> np.ndarray | None:
    """What these nodes make of some numbers, if all that they do is arithmetic on each number alone."""
    known = {chain.result: _PROBES}
    for node in nodes:
        if node.operator not in _FUNCTIONS or not all(x in known for x in chain.graph.flowing(node)):
            return None
        inputs = []
        for place, name in enumerate(node.inputs):
            inputs.append(known[name] if name in known else chain.graph.constant(node, place))
            if name not in known and inputs[-1].size > 1:
                return None
        known[node.output] = _FUNCTIONS[node.operator](*(x.ravel() for x in inputs))
    return known[nodes[-1].output]
