"""Opens the board that a command works on: a real one, or a fresh virtual one."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from chipfit_host.device.link.link import Link


@dataclass(frozen=True)
class BoardOptions:
    """A real board's port, or None and how to make a virtual one."""

    port: str | None = None
    profile: str | None = None
    heap: int | None = None
    """Bytes, in place of the profile's."""
    kernels: Literal["compiled", "python"] = "compiled"
    inference_only: bool = False

    @property
    def psram_kind(self) -> str | None:
        """That of the board which a virtual one stands for. None leaves it to the board itself."""
        from chipfit_host.device.profiles import load_profile

        return load_profile(self.profile).psram_kind if self.profile else None


@contextmanager
def open_board(options: BoardOptions) -> Iterator["Link"]:
    """A link to the board, just after a soft reset. A virtual board has the package installed."""
    from chipfit_host.device.firmware import identify
    from chipfit_host.device.link.link import Link

    with ExitStack() as stack:
        port = stack.enter_context(serve_virtual_board(options)) if options.port is None else options.port
        link = stack.enter_context(Link(port, is_virtual=options.port is None))
        identify(link).require_supported()
        yield link


@contextmanager
def serve_virtual_board(options: BoardOptions, *, blank: bool = False) -> Iterator[str]:
    """The port of a fresh virtual board."""
    from chipfit_host.device.deploy import deploy, package_for
    from chipfit_host.device.firmware import identify
    from chipfit_host.device.link.link import Link
    from chipfit_host.device.profiles import load_profile
    from chipfit_host.device.virtual import VirtualBoard

    profile = load_profile(options.profile or "virtual")
    heap = profile.virtual_heap_parts if options.heap is None else options.heap
    with VirtualBoard(heap, profile.file_system_bytes) as board:
        if not blank:
            with Link(board.port, is_virtual=True) as link:
                compiled = options.kernels == "compiled"
                package = package_for(
                    identify(link), inference_only=options.inference_only, compiled=compiled
                )
                deploy(link, package)
        yield board.port
