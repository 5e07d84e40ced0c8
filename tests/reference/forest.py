"""Walks a saved forest, as docs/file-format.md describes it."""

import numpy as np

import cfit_reference


def forest_scores(file, rows):
    fields = cfit_reference.parse(file)
    blocks = fields["nodes"] if isinstance(fields["nodes"], list) else [fields["nodes"]]
    words = np.array([word for block in blocks for word in block.values()], np.int32)
    floats, (_, outputs, count, _) = words.view(np.float32), fields["settings"]
    n_targets = fields["n_targets"]

    def tree(at):
        """A function from a sample to its scores, and where the tree ends."""
        word = int(words[at])
        if word >= 0:
            left, middle = tree(at + 2)
            assert middle == at + (word >> 14)
            right, end = tree(middle)
            return (lambda x: right(x) if x[word & 0x3FFF] > floats[at + 1] else left(x)), end
        scores, share = np.zeros(outputs), (word >> 24 & 127) / 127
        scores[word & 0xFFF] += 1 - share
        scores[word >> 12 & 0xFFF] += share
        return (lambda x: floats[at + 1 : at + 1 + n_targets] if n_targets else scores), at + 1 + n_targets

    trees, at = [], 0
    while at < len(words):
        walk, at = tree(at)
        trees.append(walk)
    assert len(trees) == count
    return np.array([np.mean([walk(x) for walk in trees], axis=0) for x in np.float32(rows)])
