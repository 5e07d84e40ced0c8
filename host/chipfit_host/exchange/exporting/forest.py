"""A forest as one TreeEnsembleRegressor, whose targets are the classes' probabilities or the amounts."""

from collections import defaultdict

import numpy as np

from chipfit.forest.kernels import CLASS_BITS, FEATURE_BITS, WHOLE_SHARE
from chipfit.forest.model import SUMMED, Forest
from chipfit_host.exchange.exporting.writer import Writer


def write_forest(graph: Writer, x: str, model: Forest) -> str:
    blocks, _, _, n_targets = model.grown()
    nodes: list[int] = []
    roots: list[int] = []
    for block, block_roots in blocks:
        roots += [len(nodes) + root for root in block_roots]
        nodes += block
    floats = np.array(nodes, np.int32).view(np.float32)
    lists: dict[str, list[int | float | str]] = defaultdict(list)

    def append(prefix: str, **values: int | float | str) -> None:
        for name, value in values.items():
            lists[f"{prefix}_{name}"].append(value)

    def n_values(leaf: int) -> int:
        return abs(n_targets) + (leaf >> CLASS_BITS) % (1 << CLASS_BITS) if n_targets else 0

    for tree, (root, end) in enumerate(zip(roots, [*roots[1:], len(nodes)], strict=True)):
        # onnxruntime needs ids without gaps.
        ids, at = {}, root
        while at < end:
            ids[at] = len(ids)
            at += 2 if nodes[at] >= 0 else 1 + n_values(nodes[at])
        for at, node in ids.items():
            word = nodes[at]
            append("nodes", treeids=tree, nodeids=node, modes="LEAF" if word < 0 else "BRANCH_LEQ")
            if word >= 0:
                jump, feature = divmod(word, 1 << FEATURE_BITS)
                append("nodes", featureids=feature, values=float(floats[at + 1]))
                append("nodes", truenodeids=node + 1, falsenodeids=ids[at + jump])
                continue
            append("nodes", featureids=0, values=0.0, truenodeids=0, falsenodeids=0)
            values = floats[at + 1 : at + 1 + n_values(word)].tolist()
            for output, value in enumerate(values, word % (1 << CLASS_BITS)) if values else _votes(word):
                append("target", treeids=tree, nodeids=node, ids=output, weights=value)
    return graph.add(
        "TreeEnsembleRegressor",
        x,
        domain="ai.onnx.ml",
        n_targets=model.n_outputs,
        aggregate_function="SUM" if n_targets == SUMMED else "AVERAGE",
        **lists,
    )


def _votes(leaf: int) -> list[tuple[int, float]]:
    rest, first = divmod(leaf, 1 << CLASS_BITS)
    rest, second = divmod(rest, 1 << CLASS_BITS)
    share = (rest & WHOLE_SHARE) / WHOLE_SHARE
    return [(first, 1 - share), *([(second, share)] if share else [])]
