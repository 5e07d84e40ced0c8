"""Makes the unix port start as a board does: littlefs at /, then boot.py and main.py."""

# pyright: reportMissingImports=false, reportAttributeAccessIssue=false
import gc
import os
import sys

import machine
import micropython
import vfs
import virtual_ctrl_c
from virtual_ctrl_c import exit_process, libc

import __main__

_BLOCK_BYTES = 4096
_IOCTL_BLOCK_COUNT = 4
_IOCTL_BLOCK_BYTES = 5
_SIGHUP = 1
_WORD = 8
_walls = []


class Flash:
    """A block device on a host file.

    Its methods have no jumps, which is where Python takes a Ctrl-C, so none lands inside littlefs.
    """

    def __init__(self, descriptor: int) -> None:
        self.file = open(descriptor, "r+b")  # noqa: SIM115
        blocks = self.file.seek(0, 2) // _BLOCK_BYTES
        self.facts = {_IOCTL_BLOCK_COUNT: blocks, _IOCTL_BLOCK_BYTES: _BLOCK_BYTES}

    def readblocks(self, block: int, buffer: bytearray, offset: int = 0) -> None:
        self.file.seek(block * _BLOCK_BYTES + offset)
        self.file.readinto(buffer)

    def writeblocks(self, block: int, buffer: bytearray, offset: int = 0) -> None:
        self.file.seek(block * _BLOCK_BYTES + offset)
        self.file.write(buffer)

    def ioctl(self, operation: int, argument: int) -> int:
        return self.facts.get(operation, 0)


class Machine:
    """The unix port's `machine` module, plus `reset`."""

    def reset(self) -> None:
        # Under nohup the signal is ignored, until it gets its default action back.
        libc.func("p", "signal", "ip")(_SIGHUP, None)
        libc.func("i", "raise", "i")(_SIGHUP)

    def __getattr__(self, name: str) -> object:
        return getattr(machine, name)


def _mount(flash: Flash) -> None:
    sizes = {"readsize": 256, "progsize": 256}
    try:
        files = vfs.VfsLfs2(flash, **sizes)
    except OSError:
        vfs.VfsLfs2.mkfs(flash, **sizes)
        files = vfs.VfsLfs2(flash, **sizes)
    vfs.umount("/")
    vfs.mount(files, "/")
    os.chdir("/")


def _divide_heap(parts: tuple[int, ...]) -> None:
    """Puts a wall between these parts, as a chip's heap is in pieces that no array can span."""
    first = bytearray(parts[0] - gc.mem_alloc())
    _walls.extend([[None] * (size // _WORD) for size in parts[1:-1]] + [[None] * 1024])
    # A list that is cleared shrinks in place, to a single block at its start.
    for wall in _walls:
        wall.clear()
    del first


def boot(
    flash: int, heap_parts: tuple[int, ...], questions: int, answers: int, scripts: list[str], ready: str
) -> None:
    """Runs those of the scripts that exist, and prints `ready` just before the REPL starts."""
    _mount(Flash(flash))
    sys.path[:] = ["", ".frozen", "/lib"]
    sys.argv.clear()
    del sys.modules["virtual_boot"], sys.modules["virtual_ctrl_c"]
    sys.modules["machine"] = Machine()  # pyright: ignore[reportArgumentType]
    scripts = [name for name in scripts if name in os.listdir()]
    virtual_ctrl_c.prepare()
    gc.collect()
    if len(heap_parts) > 1:
        _divide_heap(heap_parts)
        gc.collect()
        # A chip collects before its heap grows, so garbage does not scatter small objects over all of it.
        gc.threshold(heap_parts[0] // 4)
    try:
        virtual_ctrl_c.start(questions, answers)
        for name in scripts:
            execfile(name, __main__.__dict__)  # noqa: F821  # pyright: ignore[reportUndefinedVariable]
        micropython.kbd_intr(-1)
    except SystemExit:
        exit_process(0)
    except BaseException as error:
        micropython.kbd_intr(-1)
        sys.print_exception(error)
    sys.stdout.write(ready)
