"""Where the flow parts and joins again: a skip connection, or an activation that is spelt out."""

import math
from collections import Counter
from collections.abc import Callable

import numpy as np

import chipfit as cf
from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.importing.chain import Chain
from chipfit_host.exchange.importing.graph import Graph, Node

TANH_GELU = "tanh approximation of GELU, only the exact one"
_erf = np.vectorize(math.erf)
_FUNCTIONS: dict[str, Callable[..., np.ndarray]] = {
    "Add": np.add,
    "Mul": np.multiply,
    "Div": np.divide,
    "Erf": _erf,
    "Relu": lambda x: np.maximum(x, 0),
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
    if sides := _sides(chain.graph, branch):
        chains = [chain.branch() for _ in sides]
        for side, its_nodes in zip(chains, sides, strict=True):
            read(side, its_nodes)
        chain.join(branch[-1], *sorted(chains, key=lambda side: -len(side.steps)))
        return len(branch)
    raise _refusal(chain, branch)


def _refusal(chain: Chain, branch: list[Node]) -> ChipfitError:
    named = [node for node in branch if node.operator != "Identity"]
    operators = [node.operator for node in named]
    if {"Tanh", "Add", "Mul"} <= set(operators) <= {"Tanh", "Add", "Mul", "Pow"}:
        return named[operators.index("Tanh")].refusal(TANH_GELU)
    if operators == ["Sigmoid", "Mul"]:
        return named[0].refusal("SiLU")
    if operators == ["ReduceMean", "Sub"]:
        return named[0].refusal("normalising but LayerNormalization, which needs opset 17 or later")
    return ChipfitError(
        f"it branches at {chain.result!r}, through {', '.join(dict.fromkeys(operators))}. chipfit reads one "
        "chain of layers, in which two branches may only be added."
    )


def _until_joined(graph: Graph, nodes: list[Node]) -> list[Node]:
    uses = Counter(name for node in nodes for name in graph.flowing(node))
    live = set(graph.flowing(nodes[0]))
    for count, node in enumerate(nodes, 1):
        uses.subtract(graph.flowing(node))
        live = {name for name in (*live, node.output) if uses[name]}
        if live == {node.output}:
            return nodes[:count]
    return nodes


def _sides(graph: Graph, branch: list[Node]) -> list[list[Node]] | None:
    """The nodes that lead to each operand of a final sum, if they share none."""
    *before, join = branch
    if join.operator not in ("Add", "Sum") or len(graph.flowing(join)) != 2 or len(join.inputs) != 2:
        return None
    sides = []
    for operand in join.inputs:
        wanted, side = {operand}, []
        for node in reversed(before):
            if node.output in wanted:
                wanted.update(graph.flowing(node))
                side.append(node)
        sides.append(side[::-1])
    return sides if sum(map(len, sides)) == len(before) else None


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
