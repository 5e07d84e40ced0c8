"""Goes through a graph's nodes, and has each read as layers."""

from collections import Counter

from chipfit_host.exchange.importing.branches import read_branch
from chipfit_host.exchange.importing.chain import Chain
from chipfit_host.exchange.importing.channel_order import gives_readings_to_cells, has_channels_last
from chipfit_host.exchange.importing.graph import MALFORMED, Graph, Node, several_outputs
from chipfit_host.exchange.importing.head import Head, read_head
from chipfit_host.exchange.importing.operators import READERS
from chipfit_host.exchange.importing.recurrent import OTHER_USE, RECURRENT, read_recurrent

_HEAD_ONLY = ("LogSoftmax", "ArgMax", "ZipMap", "ArrayFeatureExtractor")
# These are read, or refused, with the group of operators that they are part of.
_PARTS = (*RECURRENT, "Erf", "HardSigmoid", "Sum", "Pow", "Sqrt", "Concat", "Log", "Normalizer", "Binarizer")
OPERATORS = (*READERS, *_HEAD_ONLY, *_PARTS)


def read_layers(graph: Graph, seeks_head: bool) -> tuple[Chain, Head | None]:
    if graph.notes is None:
        _refuse_unknown_operators(graph)
    chain, head = _read_all(graph, seeks_head, has_channels_last(graph))
    if graph.notes is None and gives_readings_to_cells(chain):
        return _read_all(graph, seeks_head, True)
    return chain, head


def _read_all(graph: Graph, seeks_head: bool, channels_last: bool) -> tuple[Chain, Head | None]:
    chain = Chain(graph)
    if channels_last:
        chain.start_with_channels_last(graph.nodes[0])
    chain.reached(graph.input)
    head = _read(chain, graph.nodes, seeks_head)
    if not head and graph.outputs != [chain.result]:
        raise several_outputs(graph.outputs)
    if chain.transposed or chain.margins is not None:
        chain.arrange(graph.nodes[-1])
    return chain, head


def _refuse_unknown_operators(graph: Graph) -> None:
    """Comes first, so that an Einsum is named and not the Transpose that leads up to it."""
    for node in graph.nodes:
        if node.operator == "MatMul" and len(graph.flowing(node)) > 1:
            raise node.refusal("way to import attention, except from its own exports")
        if node.operator not in OPERATORS:
            raise node.refusal(f"layer for the operator {node.operator}")


def _read(chain: Chain, nodes: list[Node], seeks_head: bool = False) -> Head | None:
    uses = Counter(name for node in nodes for name in chain.graph.flowing(node))
    while nodes:
        if seeks_head and (head := read_head(chain, nodes)):
            return head
        try:
            count = read_recurrent(chain, nodes)
            if not count and uses[chain.result] > 1:
                count = _read_own_attention(chain, nodes) or read_branch(chain, nodes, _read)
            elif not count:
                _read_one(chain, nodes[0])
                count = 1
        except MALFORMED as error:
            raise nodes[0].misfit(error) from None
        chain.reached(nodes[count - 1].output)
        nodes = nodes[count:]
    return None


def _read_one(chain: Chain, node: Node) -> None:
    if chain.graph.flowing(node) != [chain.result]:
        raise node.refusal("use for the second result of an operator")
    if node.operator in READERS:
        READERS[node.operator](chain, node)
    elif node.operator in _HEAD_ONLY:
        raise node.refusal(f"{node.operator}, except over the classes at the end of a classifier")
    elif node.operator in RECURRENT:
        raise node.refusal(OTHER_USE)
    elif node.operator != "Concat":
        raise node.refusal(f"layer for the operator {node.operator}")
    elif len(node.inputs) > 1:
        raise node.refusal("joining of a sample and a constant")


def _read_own_attention(chain: Chain, nodes: list[Node]) -> int:
    if chain.graph.notes is None:
        return 0
    from chipfit_host.exchange.importing.own_attention import read_attention, read_tails

    return read_attention(chain, nodes) or read_tails(chain, nodes)
