"""Runs recorded programs as Xtensa machine code, under QEMU."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from chipfit_host.bench.heap import Heap
from chipfit_host.bench.image import HEADER, Image
from chipfit_host.bench.programs import Operations, Runner
from chipfit_host.errors import ChipfitError

QEMU = "qemu-xtensa"
QEMU_ADVICE = f"{QEMU} is not installed. On Debian or Ubuntu: sudo apt-get install qemu-user"


def has_qemu() -> bool:
    return shutil.which(QEMU) is not None


@contextmanager
def emulator(image: Image, options: Sequence[str] = ()) -> Iterator[Runner]:
    """`options` are QEMU's."""
    with exchange(image, options) as call:

        def run(operations: Operations, *given: object) -> int:
            heap = Heap(image, operations, given)
            return heap.take_back(call(heap.bytes))

        yield run


@contextmanager
def exchange(image: Image, options: Sequence[str] = ()) -> Iterator[Callable[[bytearray], bytes]]:
    """Gives a function from a request to its answer."""
    if not has_qemu():
        raise ChipfitError(QEMU_ADVICE)
    with tempfile.TemporaryDirectory() as folder:
        executable = Path(folder, "kernels")
        executable.write_bytes(image.elf())
        executable.chmod(0o700)
        # This core has the ESP32-S3's windowed calls, FPU and hardware loops.
        command = [QEMU, "-cpu", "de233_fpu", *options, executable]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder) as process:

            def call(request: bytearray) -> bytes:
                assert process.stdin and process.stdout and process.stderr
                process.stdin.write(request)
                process.stdin.flush()
                answer = process.stdout.read(len(request))
                if len(answer) < len(request):
                    raise ChipfitError(f"{QEMU} stopped: {process.stderr.read().decode().strip()}")
                return answer + process.stdout.read(HEADER.unpack_from(answer)[0] - len(request))

            try:
                yield call
            except BaseException:
                process.kill()
                raise
