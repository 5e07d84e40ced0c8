"""The cache's model against a plain one, and the logged addresses against what kernels are known to touch."""

from array import array
from collections import OrderedDict, defaultdict

import numpy as np
import pytest

from chipfit.engine import kernels
from chipfit_host.bench.cache import are_misses, misses_of
from chipfit_host.bench.image import Image
from outside_programs import require


def test_the_model_is_a_cache_that_gives_up_the_least_recently_used_line():
    addresses = np.random.default_rng(0).integers(0, 50_000, 20_000).astype(np.uint32)
    sets, expected = defaultdict(OrderedDict), []
    for address in addresses.tolist():
        held, tag = sets[address >> 5 & 127], address >> 12
        expected.append(held.pop(tag, None) is None)
        held[tag] = True
        if len(held) > 8:
            held.popitem(last=False)
    assert are_misses(addresses).tolist() == expected


@pytest.mark.parametrize("target", ["xtensawin", "xtensawin-vector"])
def test_arrays_are_fetched_on_every_call_only_if_they_do_not_fit(target):
    require("qemu-xtensa")
    image = Image([{"relu": kernels.relu, "fill": kernels.fill}], target)
    small, x, y = (array("f", [-1] * count) for count in (4000, 16_000, 16_000))
    assert misses_of(image, [(kernels.fill, small, len(small), 0.0)]) == [0, 0]
    _, *misses = misses_of(image, [(kernels.fill, small, len(small), 0.0), (kernels.relu, y, x, len(x))])
    assert misses == pytest.approx([4 * len(small) / 32, 8 * len(x) / 32], abs=4)
    assert min(y) == min(small) == -1
