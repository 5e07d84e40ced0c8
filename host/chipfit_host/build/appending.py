"""Puts a module's large weights after its code, from where it reads them itself.

`import` takes about 200 instructions for a byte of a constant, and the module about 45.
"""

from collections.abc import Callable

Buffers = tuple[bytes | int, ...]
# From here on, the gain outweighs the 5 kB of RAM that reading takes for a moment.
_LEAST_BYTES = 1 << 16
# The code grows by less than this when it is told where it ends.
_MARGIN = 16


def should_append(buffers: Buffers) -> bool:
    return sum(len(x) for x in buffers if isinstance(x, bytes)) >= _LEAST_BYTES


def with_appended(buffers: Buffers, code_with: Callable[[str], bytes]) -> bytes:
    """`code_with` gives the module's code, for an expression of templates/appended.py that reads them."""
    sizes = tuple(-len(x) if isinstance(x, bytes) else x for x in buffers)
    start = len(code_with(f"_appended(0, {sizes})")) + _MARGIN
    code = code_with(f"_appended({start}, {sizes})")
    return code.ljust(start, b"\0") + b"".join(x for x in buffers if isinstance(x, bytes))
