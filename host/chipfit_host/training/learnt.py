"""Which samples a model has learnt, so that training it on never tests it on them.

`chipfit train` leaves a Bloom filter of them in the model's file. The board never loads that, and any other
save drops it, so a record that is there is complete. It errs only by taking a new sample for a learnt one.
"""

import struct
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chipfit.storage.reading import Reader
from chipfit_host.plural import counted
from chipfit_host.readers import Samples, Split, split_samples

_BITS_A_SAMPLE, _MOST_BITS, _PROBES = 16, 1 << 14, 4
# With more of its bits set, the filter takes most new samples for learnt ones.
_FULLEST = 0.9
_HEAD = struct.Struct("<II")


class Learnt(NamedTuple):
    bits: NDArray[np.bool_]
    seed: int
    """Of the last hold-out, whose checksum follows. That finds it again however full the filter is."""
    held_out: int

    def may_hold(self, samples: Samples) -> NDArray[np.bool_]:
        return np.logical_and.reduce(self.bits[_probes(samples, len(self.bits))], axis=1)

    @property
    def is_telling(self) -> bool:
        return bool(self.bits.mean() < _FULLEST)

    @property
    def is_precise(self) -> bool:
        """Whether it takes under a tenth of new samples for learnt ones."""
        return bool(self.bits.mean() ** _PROBES < 0.1)

    def after(self, split: Split, seed: int) -> "Learnt":
        """Once the model has learnt the training side too."""
        wanted = min(1 << (_BITS_A_SAMPLE * len(split.training)).bit_length(), _MOST_BITS)
        # Sizes are powers of two, so repeating the bits keeps every sample in.
        bits = np.tile(self.bits, max(wanted // len(self.bits), 1))
        bits[_probes(split.training, len(bits))] = True
        return Learnt(bits, seed, _checksum(split.test))

    def to_bytes(self) -> bytes:
        return _HEAD.pack(self.seed, self.held_out) + np.packbits(self.bits).tobytes()


NOTHING = Learnt(np.zeros(8, bool), 0, 0)


def learnt_by(model: Path) -> Learnt | None:
    """None if the file does not say, as that of an imported model or one trained on the board."""
    with model.open("rb") as file:
        stored = Reader(file, str(model)).value(0).get("learnt")
        try:
            content = bytes(stored.read(stored.count, "B"))
            bits = np.unpackbits(np.frombuffer(content, np.uint8, offset=_HEAD.size)).astype(bool)
        except (ValueError, AttributeError):
            return None
    return Learnt(bits, *_HEAD.unpack_from(content)) if 0 < len(bits) <= _MOST_BITS else None


class NewSplit(NamedTuple):
    split: Split
    seed: int
    is_unseen: bool
    """Whether the model is known never to have learnt the test side."""


def split_for(
    learnt: Learnt | None, samples: Samples, kind: str, seed: int, learn_only: str | None
) -> NewSplit:
    """A split whose test side is new to the model, as far as that can be known."""

    def split_by(seed: int, kind: str = kind) -> Split:
        return split_samples(samples, kind, seed, learn_only=learn_only)

    if learnt is NOTHING:
        return NewSplit(split_by(seed), seed, True)
    if learnt and _checksum((earlier := split_by(learnt.seed)).test) == learnt.held_out:
        reason = f"{earlier.reason} The same samples are held out as when the model was last trained."
        return NewSplit(earlier._replace(reason=reason) if len(earlier.test) else earlier, learnt.seed, True)
    split = split_by(seed)
    if not (learnt and learnt.is_telling):
        return NewSplit(split, seed, False)
    unseen = split.test.take(np.flatnonzero(~learnt.may_hold(split.test)).tolist())
    if not (dropped := len(split.test) - len(unseen)):
        return NewSplit(split, seed, True)
    if not len(unseen):
        reason = "The model has learnt these samples before, so none can test it. Pass --test FILE."
        return NewSplit(split_by(seed, "none")._replace(reason=reason), seed, True)
    reason = f"{split.reason} The test leaves out {counted(dropped, 'sample')} that the model has learnt."
    return NewSplit(split._replace(test=unseen, reason=reason), seed, True)


def _probes(samples: Samples, size: int) -> NDArray[np.uint16]:
    """Each quarter of a sample's 64-bit fingerprint picks a bit."""
    return samples.fingerprints().astype("<u8").view("<u2").reshape(-1, _PROBES) % size


def _checksum(samples: Samples) -> int:
    return zlib.crc32(np.sort(samples.fingerprints()).astype("<u8").tobytes())
