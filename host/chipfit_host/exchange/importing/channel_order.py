"""Whether a file's input has its channels first or last. No format says, so the first window decides."""

from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.importing.chain import Chain
from chipfit_host.exchange.importing.graph import MALFORMED, Graph, Node
from chipfit_host.exchange.importing.meanings import PRODUCTS
from chipfit_host.exchange.importing.operators import READERS
from chipfit_host.exchange.importing.recurrent import RECURRENT

_WINDOWED = ("Conv", "MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool")
_ARRANGING = ("Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Gather", "Pad")


def has_channels_last(graph: Graph) -> bool:
    """A window works with channels first, so an input that is rearranged for it had them last."""
    shape = graph.shapes[graph.input][1:]
    if graph.notes is not None:
        return len(shape) == 3 and bool(graph.notes.get("channels_last"))
    if len(shape) < 2:
        return False
    way = _way_to_first_window(graph)
    operators = {node.operator for node in way}
    is_one_channel = shape[-1] == 1 < shape[0] and "Reshape" in operators
    if not (is_one_channel or "Transpose" in operators):
        return False
    # PyTorch's converters turn channels last for a .tflite window, which is read as turning them first again.
    return shape[0] == shape[-1] == 1 or not _keeps_first_axis(graph, way)


def gives_readings_to_cells(chain: Chain) -> bool:
    """Whether the input, which has been read as it stands, turned out to be (steps, channels)."""
    takes_signal = next((x.layer.takes_signal for x in chain.steps if x.layer.takes_signal is not None), None)
    is_sequence = len(chain.input_shape) == 2 and chain.input_shape[0] in chain.graph.sequence_lengths
    return is_sequence and not (chain.channels_last or takes_signal)


def _way_to_first_window(graph: Graph) -> list[Node]:
    """The nodes between the input and it. There are none if a product comes first."""
    ways: dict[str, list[Node]] = {}
    for node in graph.nodes:
        way = ways.get(graph.flowing(node)[0], [])
        if node.operator in _WINDOWED:
            return way
        if node.operator in (*PRODUCTS, *RECURRENT):
            break
        ways[node.output] = [*way, node]
    return []


def _keeps_first_axis(graph: Graph, way: list[Node]) -> bool:
    """Whether the input's first axis, with the values in their own order, ends up as the channels."""
    chain = Chain(graph)
    try:
        for node in way:
            if node.operator in _ARRANGING:
                READERS[node.operator](chain, node)
            graph.shapes[node.output] = chain.shape
    except (ChipfitError, *MALFORMED):
        # Reading the layers meets the same fault, and names it.
        return False
    return not (chain.transposed or chain.steps) and chain.shape[1:2] == chain.input_shape[:1]
