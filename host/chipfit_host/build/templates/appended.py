"""How a module reads its weights, where they follow the code in its file."""

from chipfit.storage.wide import widened


def _appended(start: int, sizes: tuple[int, ...]) -> list[bytes | int]:
    """As `_BUFFERS`. A size is negative if the file holds the buffer."""
    path = globals()["__file__"]
    with widened(open(path, "rb"), path) as file:
        file.seek(start)
        buffers = [file.read(-size) if size < 0 else size for size in sizes]
        if file.tell() != start - sum([min(size, 0) for size in sizes]):
            raise ImportError(path + " is cut short: copy it to the board again")
    return buffers
