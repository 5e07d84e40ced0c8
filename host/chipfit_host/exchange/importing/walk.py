"""Goes through a graph's nodes, and has each read as layers."""

from collections import Counter

from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.importing.branches import read_branch
from chipfit_host.exchange.importing.chain import Chain
from chipfit_host.exchange.importing.channel_order import has_channels_last
from chipfit_host.exchange.importing.graph import MALFORMED, Graph, Node
from chipfit_host.exchange.importing.head import Head, read_head
from chipfit_host.exchange.importing.operators import READERS

_HEAD_ONLY = ("LogSoftmax", "ArgMax", "ZipMap", "ArrayFeatureExtractor")
# These are read, or refused, with the group of operators that they are part of.
_PARTS = ("Erf", "HardSigmoid", "Sum", "Pow", "Sqrt", "Concat", "Log", "Normalizer", "Binarizer")
OPERATORS = (*READERS, *_HEAD_ONLY, *_PARTS)


def read_layers(graph: Graph, seeks_head: bool) -> tuple[Chain, Head | None]:
    chain = Chain(graph)
    if graph.notes is None:
        _refuse_unknown_operators(graph)
    if has_channels_last(graph):
        chain.start_with_channels_last(graph.nodes[0])
    chain.reached(graph.input)
    head = _read(chain, graph.nodes, seeks_head)
    if not head and graph.outputs != [chain.result]:
        raise ChipfitError(f"it gives {', '.join(graph.outputs)}, and a chipfit model has one output.")
    if chain.transposed or chain.margins is not None:
        chain.arrange(graph.nodes[-1])
    return chain, head


def _refuse_unknown_operators(graph: Graph) -> None:
    """Comes first, so that an LSTM is named and not the Transpose that leads up to it."""
    for node in graph.nodes:
        if node.operator == "MatMul" and len(graph.flowing(node)) > 1:
            raise node.refusal("way to import attention, except from its own exports")
        if node.operator not in OPERATORS:
            raise node.refusal(f"layer for the operator {node.operator}")


def _read(chain: Chain, nodes: list[Node], seeks_head: bool = False) -> Head | None:
    graph = chain.graph
    uses = Counter(name for node in nodes for name in graph.flowing(node))
    while nodes:
        if seeks_head and (head := read_head(chain, nodes)):
            return head
        node, count = nodes[0], 1
        try:
            if uses[chain.result] > 1:
                count = _read_own_attention(chain, nodes) or read_branch(chain, nodes, _read)
            elif graph.flowing(node) != [chain.result]:
                raise node.refusal("use for the second result of an operator")
            elif node.operator in READERS:
                READERS[node.operator](chain, node)
            elif node.operator in _HEAD_ONLY:
                raise node.refusal(f"{node.operator}, except over the classes at the end of a classifier")
            else:
                raise node.refusal(f"layer for the operator {node.operator}")
        except MALFORMED as error:
            raise ChipfitError(f"its {node} does not fit: {error}.") from None
        chain.reached(nodes[count - 1].output)
        nodes = nodes[count:]
    return None


def _read_own_attention(chain: Chain, nodes: list[Node]) -> int:
    if chain.graph.notes is None:
        return 0
    from chipfit_host.exchange.importing.own_attention import read_attention, read_tails

    return read_attention(chain, nodes) or read_tails(chain, nodes)
