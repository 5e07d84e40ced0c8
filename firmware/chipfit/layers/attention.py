"""Multi-head self-attention, as torch.nn.MultiheadAttention computes it."""

import math
from array import array

from chipfit.engine.tape import Tape, Tensor
from chipfit.layers.activations import Probabilities
from chipfit.layers.base import Layer, Parameter, xavier
from chipfit.runtime.checks import expect, whole


class Attention(Layer):
    """Takes and gives (tokens, embed_dim)."""

    takes_signal = False

    def __init__(self, embed_dim: int, heads: int) -> None:
        self.settings = (whole("embed_dim", embed_dim), whole("heads", heads))
        expect(embed_dim % heads == 0, "embed_dim", f"a multiple of {heads} heads", embed_dim)
        self.parameters = (
            xavier(3 * embed_dim, embed_dim),
            Parameter((3 * embed_dim,)),
            xavier(embed_dim, embed_dim),
            Parameter((embed_dim,)),
        )

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        tape.tokens = True
        embed, heads = self.settings
        expect(len(x.shape) == 3 and x.shape[2] == embed, "shape", f"(tokens, {embed})", x.shape[1:])
        samples, tokens, width = x.shape[0], x.shape[1], embed // heads
        sizes = {"sample": samples, "head": heads, "query": tokens, "key": tokens, "at": width}
        # Each token's query, key and value stand side by side.
        packed = tape.dense(x, *self.parameters[:2])
        sample, token = 3 * embed * tokens, 3 * embed
        queries = packed.view(0, sample=sample, head=width, query=token, at=1)
        keys = packed.view(embed, sample=sample, head=width, key=token, at=1)
        values = packed.view(2 * embed, sample=sample, head=width, key=token, at=1)
        pairs = {"sample": heads * tokens * tokens, "head": tokens * tokens, "query": tokens, "key": 1}
        scores = tape.product((samples, heads, tokens, tokens), sizes, pairs, queries, keys)
        # Rounded as on the board, so that a module made on the computer gives the same bits.
        weights = tape.apply(Probabilities(scores, 1 / array("f", (math.sqrt(width),))[0]))
        joined = {"sample": tokens * embed, "head": width, "query": embed, "at": 1}
        return tape.dense(
            tape.product(x.shape, sizes, joined, weights.view(**pairs), values), *self.parameters[2:]
        )
