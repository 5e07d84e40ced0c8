"""What the console keeps in flash. Files are only appended to, or renamed to a free name, so that no power
cut can lose what they held, on FAT either. It holds nothing for each sample in RAM.

STEM.samples/values      the samples as float32, one after another
STEM.samples/labels      their shape, then a label a line; a sample counts once its label is there
STEM.samples/baseN.cfit  a model as it was before these samples; autoN.cfit if a search is to replace it
STEM.samples/origins     a line for each model made here: its fingerprint, its base, its samples' stamp
STEM.oldN.cfit and STEM.oldN.samples are a backup of the saved model and the samples.

After the shape, `as N FRONT_END` says that N features are kept in place of each sample. A line that starts
with a tab moves samples to another label: see history.py. A backspace before a line takes that line back.
"""

import os
from array import array
from binascii import crc32

from chipfit import TYPE_CHECKING, module
from chipfit.memory import zeros
from chipfit.runtime.checks import expect, size_of

if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import BinaryIO

NO_SAMPLES = "0"
_HISTORY = "console.history"
UNDO, MOVE = "\b", "\t"


def exists(path: str) -> bool:
    try:
        os.stat(path)
    except OSError:
        return False
    return True


def _lines(path: str) -> "Iterator[bytes]":
    """The whole ones. A full flash may have cut the last one short."""
    if exists(path):
        with open(path, "rb") as file:
            for line in file:
                if line[-1] == 10:
                    yield line


class Store:
    # A streamed Dataset takes this object for the place of its values: `start`, `open`, `is_unchanged`.
    start = 0

    def __init__(self, path: str) -> None:
        parent = path.rpartition("/")[0]
        expect(not parent or exists(parent), "path", "one in a folder that exists", path)
        self.path, self.stem = path, path[:-5] if path.endswith(".cfit") else path
        self.folder = self.stem + ".samples"
        self._values, self._labels = self.folder + "/values", self.folder + "/labels"
        self._origins = self.folder + "/origins"
        self.refresh()

    def refresh(self) -> None:
        self.shape: tuple[int, ...] | None = None
        # The number of features that stand for each sample, or 0 if it is kept as it is.
        self.n_features = 0
        self.front_end: str | None = None
        self.names: list[str] = []
        self._counts: dict[str, int] = {}
        # Forgotten samples keep their rows, and so their numbers. `moves` is a checksum, or 0 without any.
        self.rows = self.moves = self._length = self._end = 0
        self.kept_runs: list[tuple[int, int, int]] | None = None
        self._last: str | None = None
        self.has_folder = exists(self.folder)
        header = ""
        for line in _lines(self._labels) if self.has_folder else ():
            self._end += len(line)
            if header:
                self._note(line[:-1].decode())
            else:
                header = line.decode()
        if self.rows:
            self._take_header(header)
            if not (exists(self._values) and os.stat(self._values)[6] >= self.rows * self.row_bytes()):
                raise ValueError(f"{self.folder} is damaged: it has more labels than values")

    def _take_header(self, header: str) -> None:
        shape, _, features = header.partition(" as ")
        count, self.front_end = features.split() or (0, None)
        self.shape, self.n_features = tuple([int(size) for size in shape.split()]), int(count or 0)

    def has_model(self) -> bool:
        if exists(self.path):
            return True
        # A model that was taught here has samples, which spares a first lesson the search.
        if not self.has_folder:
            return False
        from chipfit.storage.recovery import recover

        return recover(self.path)

    def _note(self, line: str) -> None:
        step, line = (-1, line[1:]) if line.startswith(UNDO) else (1, line)
        self.kept_runs = None
        if line.startswith(MOVE):
            _, count, _, old, new = line.split(MOVE)
            self._add(new, step * int(count))
            self._add(old, -step * int(count))
            self.moves += step * (crc32(line.encode()) + 1)
        else:
            self._add(line, step)
            self.rows += step
            self._last = line if step > 0 else None

    def _add(self, name: str, samples: int) -> None:
        if not name:
            return
        if name not in self._counts:
            self.names.append(name)
        count = self._counts[name] = self.count(name) + samples
        if count <= 0:
            self.names.remove(name)
            del self._counts[name]
        self._length += samples

    def __len__(self) -> int:
        return self._length

    def count(self, name: str) -> int:
        return self._counts.get(name, 0)

    def row_bytes(self) -> int:
        return 4 * (self.n_features or size_of(self.shape or ()))

    def log(self) -> "Iterator[tuple[int, str]]":
        """Each change, and the number of rows that there are after it, while there are any."""
        rows = -1
        for line in _lines(self._labels):
            text = line[:-1].decode()
            if MOVE not in text:
                rows += -1 if text.startswith(UNDO) else 1
            if rows:
                yield rows, text

    def _as_taught(self) -> "Iterator[tuple[int, str]]":
        return ((rows - 1, line) for rows, line in self.log() if rows <= self.rows and line >= " ")

    def labels(self) -> "Iterator[tuple[int, str]]":
        """Each sample's place and label. A place may come again, and then the last label counts."""
        return module(_HISTORY).labels(self) if self.moves else self._as_taught()

    def last_label(self) -> str:
        """The one that the last row was taught with."""
        if self._last is None:
            for row, name in self._as_taught():
                self._last = name if row == self.rows - 1 else self._last
        return self._last or ""

    def make_folder(self) -> None:
        if not self.has_folder:
            os.mkdir(self.folder)
            self.has_folder = True

    def _write(self, path: str, at: int, content: "array | bytes") -> int:
        with open(path, "r+b" if at else "wb") as file:
            file.seek(at)
            file.write(content)
            return file.tell()

    def append(self, name: str, values: array, shape: tuple[int, ...], front_end: str | None) -> None:
        """`front_end` names the one that made these values of a sample, if one did."""
        try:
            self.make_folder()
            self._write(self._values, self.rows * 4 * len(values), values)
            line = name + "\n"
            if not self.rows:
                header = " ".join([str(size) for size in shape])
                header += f" as {len(values)} {front_end}" if front_end else ""
                self._take_header(header)
                line, self._end = f"{header}\n{line}", 0
            self._end = self._write(self._labels, self._end, line.encode())
            self._note(name)
        except BaseException:
            self.refresh()
            raise

    def change(self, line: str) -> None:
        """Logs a move, or that the last change is taken back."""
        try:
            self._end = self._write(self._labels, self._end, (line + "\n").encode())
            self._note(line)
        except BaseException:
            self.refresh()
            raise
        if not self.rows:
            self.refresh()

    def stamp(self) -> str:
        """Tells these samples from those before any change."""
        if not self._length:
            return NO_SAMPLES
        last = crc32(self.row(self.rows), crc32(self.last_label().encode()))
        return f"{self.rows}-{last + self.moves:x}"

    def row(self, number: int) -> array:
        """What is kept of a sample. Their numbers start at 1."""
        values = zeros(self.row_bytes() // 4)
        with self.open_rows() as file:
            file.seek((number - 1) * self.row_bytes())
            file.readinto(values)  # type: ignore
        return values

    def open_rows(self) -> "BinaryIO":
        return open(self._values, "rb")

    def open(self) -> "BinaryIO":
        """The values of the samples that are not forgotten."""
        return module(_HISTORY).KeptValues(self) if self._length < self.rows else self.open_rows()

    def is_unchanged(self) -> bool:
        return True

    def origin(self, *fingerprints: str) -> tuple[str | None, str]:
        """The base that a model was made from, and the stamp of its samples. By default, the latest one's."""
        found = None, NO_SAMPLES
        for line in _lines(self._origins) if self.has_folder else ():
            words = line.decode().split()
            if len(words) == 3 and (not fingerprints or words[0] in fingerprints):
                found = words[1], words[2]
        return found

    def note_origin(self, fingerprint: str, base: str, stamp: str) -> None:
        end = sum(len(line) for line in _lines(self._origins))
        self._write(self._origins, end, f"{fingerprint} {base} {stamp}\n".encode())

    def new_base(self, prefix: str) -> str:
        self.make_folder()
        return f"{prefix}{sum(1 for _ in _lines(self._origins))}.cfit"

    def backups(self) -> list[int]:
        folder, slash, name = (self.stem + ".old").rpartition("/")
        found = set()
        for entry in os.listdir(folder + slash) if slash else os.listdir():
            number, _, ending = entry[len(name) :].partition(".")
            if entry.startswith(name) and number.isdigit() and ending in ("cfit", "samples"):
                found.add(int(number))
        return sorted(found)

    def _backup_paths(self, number: int) -> tuple[str, str]:
        return f"{self.stem}.old{number}.cfit", f"{self.stem}.old{number}.samples"

    def back_up(self, model: bool = True, samples: bool = True) -> int | None:
        """Moves the saved model and the samples aside. Returns the backup's number, if there was any need."""
        number = max(self.backups() + [0]) + 1
        model_path, folder = self._backup_paths(number)
        model, samples = model and self.has_model(), samples and self.has_folder
        if model:
            os.rename(self.path, model_path)
        if samples:
            os.rename(self.folder, folder)
            self.refresh()
        return number if model or samples else None

    def restore(self, number: int) -> None:
        for backup, path in zip(self._backup_paths(number), (self.path, self.folder)):
            if exists(backup):
                os.rename(backup, path)
        self.refresh()

    def delete_backup(self, number: int) -> None:
        model_path, folder = self._backup_paths(number)
        if exists(model_path):
            os.remove(model_path)
        if exists(folder):
            for name in os.listdir(folder):
                os.remove(folder + "/" + name)
            os.rmdir(folder)
