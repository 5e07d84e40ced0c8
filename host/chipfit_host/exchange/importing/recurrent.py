"""Reads recurrent layers, with all that arranges their inputs and picks from their results."""

from collections import Counter
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

import chipfit as cf
from chipfit_host.exchange.importing.cells import RESET_FIRST, Finder, Run
from chipfit_host.exchange.importing.chain import Chain
from chipfit_host.exchange.importing.graph import MALFORMED, Graph, Node
from chipfit_host.exchange.importing.meanings import ELEMENT_WISE, INDEXING, MOVING, PRODUCTS, weights_of
from chipfit_host.exchange.importing.tracing import Trace
from chipfit_host.exchange.internals import ONNX_GATES

# A node of these is one `direction`, the first or the second of its weights. It gives (steps, batch, hidden).
RECURRENT = ("RNN", "GRU", "LSTM")
OTHER_USE = "use of recurrent layers but on a whole sequence, for their states at all steps or at some"
_TRACED = (*RECURRENT, *MOVING, *PRODUCTS, *ELEMENT_WISE)
# In an int8 file, each step's biases are rounded on their own.
_TOLERANCE, _INT8_TOLERANCE = 1e-3, 3e-2


@dataclass
class _Part:
    """What is used of a Run's states: some `steps`, in the order of its input; or None for the last state."""

    run: Run
    reverse: bool
    steps: range | None


# Layers side by side, which read the same sequence; and such stages, one after another.
_Stage = list[_Part]


def read_recurrent(chain: Chain, nodes: list[Node]) -> int:
    """The number of nodes that it takes; 0 if these do not start with a recurrent layer."""
    graph = chain.graph
    stretch = list(takewhile(lambda node: _can_trace(graph, node), nodes))
    counts = Counter(node.operator for node in stretch)
    may_be_unrolled = any(map(counts.get, INDEXING)) and sum(counts[name] for name in PRODUCTS) > 1
    if not (may_be_unrolled or any(map(counts.get, RECURRENT))):
        return 0
    trace = Trace(graph, chain.result, chain.shape)
    runs, ends = _run_through(trace, stretch, nodes)
    if may_be_unrolled:
        runs += _unrolled(trace, [node for node in stretch if node.operator in PRODUCTS])
    stages = _Stages(trace.source.reshape(chain.batch, -1)[0], runs)
    for count, result in reversed(ends):
        if result.size % chain.batch == 0 and (found := stages.of_result(result.reshape(chain.batch, -1)[0])):
            _add_stages(chain, nodes[count - 1], found, stages.is_by_channel(found[0][0].run))
            chain.reshape(nodes[count - 1], result.shape)
            return count
    return 0


def _can_trace(graph: Graph, node: Node) -> bool:
    takes_one = node.operator in PRODUCTS or (node.operator in MOVING and node.operator != "Concat")
    return graph.flowing(node) == node.inputs[:1] if takes_one else node.operator in _TRACED


def _run_through(
    trace: Trace, stretch: list[Node], nodes: list[Node]
) -> tuple[list[Run], list[tuple[int, np.ndarray]]]:
    """Gives the Runs of single operators; and each place where one result is all that is still needed."""
    graph, runs, ends = trace.graph, [], []
    uses = Counter(name for node in nodes for name in graph.flowing(node))
    uses.update(graph.outputs)
    for count, node in enumerate(stretch, 1):
        try:
            result = _run_operator(trace, node, runs) if node.operator in RECURRENT else trace.run(node)
        except MALFORMED as error:
            if node.operator in RECURRENT:
                raise node.misfit(error) from None
            # Reading it as a layer meets the same fault, and names it.
            break
        uses.subtract(graph.flowing(node))
        trace.results = {name: x for name, x in trace.results.items() if uses[name]}
        if not trace.results:
            ends.append((count, result))
        trace.results[node.output], graph.shapes[node.output] = result, result.shape
    return runs, ends


def _run_operator(trace: Trace, node: Node, runs: list[Run]) -> np.ndarray:
    graph, settings, kind = trace.graph, node.attributes, getattr(cf, node.operator)
    if graph.flowing(node) != node.inputs[:1]:
        raise node.refusal("recurrent layer whose first state, or length, is an input")
    x, (direction, reverse) = trace.results[node.inputs[0]], settings["direction"]
    lengths, *starts, peepholes = (graph.optional_constant(node, place) for place in range(4, 8))
    names = [name.decode() for name in settings.get("activations", [])]
    count = {"RNN": 1, "GRU": 2, "LSTM": 3}[node.operator]
    names = names[direction * count :][:count] or ["Sigmoid", "Tanh", "Tanh"][count == 1 :][:count]
    for what, is_there in {
        "recurrent layer that starts from another state than zeros": any(map(np.any, starts)),
        "sequences of several lengths": lengths is not None and np.any(lengths != len(x)),
        "LSTM with peepholes": np.any(peepholes),
        RESET_FIRST: kind is cf.GRU and not settings.get("linear_before_reset"),
        f"{node.operator} with the activations {', '.join(names)}": names
        not in (["Sigmoid", name, name][count == 1 :][:count] for name in ("Tanh", "Relu")),
    }.items():
        if is_there:
            raise node.refusal(what)
    weights: list[np.ndarray] = [graph.constant(node, place)[direction] for place in (1, 2)]
    biases = graph.optional_constant(node, 3)
    weights += np.split(np.zeros(2 * len(weights[0])) if biases is None else biases[direction], 2)
    order = np.argsort(ONNX_GATES[kind.n_gates])
    weights = [
        values.reshape(kind.n_gates, -1, *values.shape[1:])[order].reshape(values.shape) for values in weights
    ]
    if x.ndim != 3 or x.shape[2] != weights[0].shape[-1]:
        raise ValueError(f"it takes steps of {weights[0].shape[-1]} values, not {x.shape}")
    states, way = trace.unknown((*x.shape[:2], weights[1].shape[-1])), -1 if reverse else 1
    runs.append(Run(kind, weights, names[-1], x[::way, 0], states[::way, 0], settings.get("cell_clip")))
    return states


def _unrolled(trace: Trace, products: list[Node]) -> list[Run]:
    graph = trace.graph
    runs = list(Finder(trace, products[0].title, _INT8_TOLERANCE if graph.grids else _TOLERANCE).runs())
    found = {
        row.astype(np.float32).tobytes() for run in runs for weights in run.weights[:2] for row in weights
    }
    uses = Counter(id(graph.constant(node, 1)) for node in products)
    for node in products:
        is_repeated = uses[id(graph.constant(node, 1))] > 2
        if is_repeated and weights_of(graph, node)[0].astype(np.float32).tobytes() not in found:
            raise node.refusal("recurrent cell but the usual RNN, GRU and LSTM, which start from zeros")
    return runs


class _Stages:
    """Works out which layers make some of a Trace's values from a sample of its source."""

    def __init__(self, sample: np.ndarray, runs: list[Run]) -> None:
        self._sample = sample
        # By the first number of a state: its Run, whether that is reversed, and the stages before it.
        self._known: dict[int, tuple[Run, bool, list[_Stage]]] = {}
        for run in sorted(runs, key=lambda run: run.states.max()):
            for reverse in (False, True):
                rows = run.inputs[::-1] if reverse else run.inputs
                is_sample = any(np.array_equal(x.ravel(), sample) for x in (rows, rows.T))
                if (before := [] if is_sample else self._of_rows(rows, is_input=True)) is not None:
                    self._known |= dict.fromkeys(run.states[:, 0].tolist(), (run, reverse, before))
                    break

    def is_by_channel(self, first: Run) -> bool:
        """Whether the sample holds the input of a first layer as (channels, steps)."""
        return first.inputs.shape[1] > 1 and first.inputs[0, 1] != first.inputs[0, 0] + 1

    def of_result(self, values: np.ndarray) -> list[_Stage] | None:
        width, seen = 0, []
        while width < len(values) and (known := self._known.get(values[width])) and known[0] not in seen:
            seen.append(known[0])
            width += known[0].states.shape[1]
        return self._of_rows(values.reshape(-1, width)) if width and len(values) % width == 0 else None

    def _of_rows(self, rows: np.ndarray, is_input: bool = False) -> list[_Stage] | None:
        stage, inputs, before = [], [], []
        while rows.size:
            if rows[0, 0] not in self._known:
                return None
            run, reverse, before = self._known[rows[0, 0]]
            used, rows = np.split(rows, [run.states.shape[1]], axis=1)
            states = run.states[::-1] if reverse else run.states
            first = states[:, 0].tolist().index(used[0, 0])
            inputs.append(run.inputs[::-1] if reverse else run.inputs)
            if not (
                np.array_equal(used, states[first:][: len(used)]) and np.array_equal(inputs[0], inputs[-1])
            ):
                return None
            is_last = not is_input and np.array_equal(used, run.states[-1:])
            stage.append(_Part(run, reverse, None if is_last else range(first, first + len(used))))
        return [*before, stage]


def _add_stages(chain: Chain, node: Node, stages: list[_Stage], is_by_channel: bool) -> None:
    steps, n_in = stages[0][0].run.inputs.shape
    chain.reshape(node, (chain.batch, n_in, steps) if is_by_channel else (chain.batch, steps, n_in))
    if not is_by_channel:
        chain.turn_channels_first(node)
    given, is_of_tokens = chain.tracer.shape, chain.tracer.pools_tokens
    if chain.transposed and given == (steps, n_in) and (is_of_tokens or steps != n_in):
        chain.turn_channels_last(node)
    else:
        chain.arrange(node)
        if chain.tracer.pools_tokens:
            chain.add(node, cf.Reshape(n_in, steps))
    chain.graph.sequence_lengths.append(steps)
    for stage in stages:
        sides = [chain] if len(stage) == 1 else [chain.branch() for _ in stage]
        for side, part in zip(sides, stage, strict=True):
            _add_part(side, node, part, is_flat=any(other.steps is None for other in stage))
        if len(stage) > 1:
            chain.join_by(node, cf.Concat, sides, -1)


def _add_part(chain: Chain, node: Node, part: _Part, is_flat: bool) -> None:
    run, steps = part.run, part.steps
    sizes = run.inputs.shape[1], run.states.shape[1]
    chain.add(
        node, run.kind(*sizes, bool(steps), part.reverse, run.activation.lower(), run.clip), *run.weights
    )
    if steps and len(steps) < len(run.states):
        chain.add(node, cf.Slice(steps.start, steps.stop, 0))
    if steps and is_flat:
        chain.add(node, cf.Flatten())
