"""Where the flow parts and joins again: branches, or an activation that is spelt out."""

import math
from collections import Counter
from collections.abc import Callable

import numpy as np

import chipfit as cf
from chipfit_host.exchange.importing.chain import Chain
from chipfit_host.exchange.importing.graph import Graph, Node, several_outputs
from chipfit_host.exchange.importing.meanings import ELEMENT_WISE

TANH_GELU = "tanh approximation of GELU, only the exact one"
_erf = np.vectorize(math.erf)
_FUNCTIONS: dict[str, Callable[..., np.ndarray]] = {
    **ELEMENT_WISE,
    "Div": np.divide,
    "Erf": _erf,
    "Clip": lambda x, low=-np.inf, high=np.inf, **named: x.clip(
        named.get("min", low), named.get("max", high)
    ),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: (alpha * x + beta).clip(0, 1),
    "Identity": lambda x: x,
    "Transpose": lambda x, perm: x,
}
# The far ones show a Clip that the near ones would pass.
_PROBES = np.append(np.linspace(-8, 8, 65), (-1e6, 1e6))
_ACTIVATIONS = {
    cf.GELU: _PROBES * (1 + _erf(_PROBES / math.sqrt(2))) / 2,
    cf.SiLU: _PROBES * ELEMENT_WISE["Sigmoid"](_PROBES),
    cf.HardSwish: _PROBES * (_PROBES + 3).clip(0, 6) / 6,
}


def read_branch(chain: Chain, nodes: list[Node], read: Callable[[Chain, list[Node]], object]) -> int:
    """Reads the nodes from where the flow parts to where it joins again, and returns their number."""
    branch = _until_joined(chain.graph, nodes)
    # Exporters order the operations as they please, and may put a constant factor after the join. So an
    # activation is judged by what it computes.
    for count in range(len(branch), len(branch) + 3):
        values, orders = _probe(chain, nodes[:count])
        for kind, wanted in _ACTIVATIONS.items():
            if values is not None and np.allclose(values, wanted, 1e-6, 1e-6):
                chain.add_activation(branch[-1], kind())
                for order in orders:
                    chain.transpose(branch[-1], order)
                return min(count, len(nodes))
    _refuse_what_has_no_layer(chain.graph, branch)
    join, sides = branch[-1], []
    for operand in join.inputs:
        sides.append(chain.branch())
        read(sides[-1], _leading_to(chain.graph, operand, branch))
    if join.operator == "Concat":
        chain.join_by(join, cf.Concat, sides, join.attributes["axis"])
    elif join.operator == "Mul":
        _multiply(chain, join, *sorted(sides, key=lambda side: -side.sample_size))
    else:
        if join.operator == "Sub":
            sides[1].scale(join, -1.0)
        chain.join(join, *sorted(sides, key=lambda side: -len(side.steps)))
    return len(branch)


def _multiply(chain: Chain, node: Node, main: Chain, factor: Chain) -> None:
    shape = np.broadcast_shapes(main.shape, factor.shape)
    for side in (main, factor):
        side.reshape(node, (1,) * (len(shape) - len(side.shape)) + side.shape)
    axes = [axis for axis in range(1, len(shape)) if factor.shape[axis] > 1]
    if main.shape != shape or (factor.shape != shape and len(axes) > 1):
        raise node.refusal(f"product of results of shapes {main.shape[1:]} and {factor.shape[1:]}")
    axis = None if factor.shape == shape else [*axes, -1][0]
    chain.join_by(node, cf.Multiply, [main, factor], axis)


def _refuse_what_has_no_layer(graph: Graph, branch: list[Node]) -> None:
    named, join = [node for node in branch if node.operator != "Identity"], branch[-1]
    operators = [node.operator for node in named]
    if {"Tanh", "Add", "Mul"} <= set(operators) <= {"Tanh", "Add", "Mul", "Pow"} and len(named) > 4:
        raise named[operators.index("Tanh")].refusal(TANH_GELU)
    if operators == ["ReduceMean", "Sub"]:
        raise named[0].refusal("normalising but LayerNormalization, which needs opset 17 or later")
    used = {name for node in branch for name in node.inputs}
    if any(node.output not in used for node in branch[:-1]):
        raise several_outputs(graph.outputs)
    is_pair = join.operator in ("Add", "Sum", "Sub", "Mul") and len(join.inputs) == 2
    if not (is_pair or join.operator == "Concat") or graph.flowing(join) != join.inputs:
        raise join.refusal(f"such {join.operator} of branches: they may be added, multiplied or concatenated")


def _until_joined(graph: Graph, nodes: list[Node]) -> list[Node]:
    uses = Counter(name for node in nodes for name in graph.flowing(node))
    live = set(graph.flowing(nodes[0]))
    for count, node in enumerate(nodes, 1):
        uses.subtract(graph.flowing(node))
        live = {name for name in (*live, node.output) if uses[name]}
        if live == {node.output}:
            return nodes[:count]
    return nodes


def _leading_to(graph: Graph, result: str, nodes: list[Node]) -> list[Node]:
    """What two branches share, each gets a copy of."""
    wanted, side = {result}, []
    for node in reversed(nodes):
        if node.output in wanted:
            wanted.update(graph.flowing(node))
            side.append(node)
    return side[::-1]


def _probe(chain: Chain, nodes: list[Node]) -> tuple[np.ndarray | None, list[list[int]]]:
    """What these nodes make of some numbers, if they treat each alone; and the transposes on the way."""
    known, orders = {chain.result: _PROBES}, {chain.result: []}
    for node in nodes:
        flowing = chain.graph.flowing(node)
        if node.operator not in _FUNCTIONS or not all(x in known for x in flowing) or not all(node.inputs):
            return None, []
        inputs = [
            known[x] if x in known else chain.graph.constant(node, at) for at, x in enumerate(node.inputs)
        ]
        constants = [x for x, name in zip(inputs, node.inputs, strict=True) if name not in known]
        if any(x.size > 1 for x in constants) or orders[flowing[0]] != orders[flowing[-1]]:
            return None, []
        known[node.output] = _FUNCTIONS[node.operator](*(x.ravel() for x in inputs), **node.attributes)
        orders[node.output] = orders[flowing[0]] + (
            [node.attributes["perm"]] if "perm" in node.attributes else []
        )
    return known[nodes[-1].output], orders[nodes[-1].output]
