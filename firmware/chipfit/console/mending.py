"""The console's commands that list and mend what was taught."""

from chipfit.console import history, keyboard
from chipfit.console.designs import is_blank, known_classes
from chipfit.console.lesson import Lesson
from chipfit.console.store import MOVE, UNDO
from chipfit.console.teach import check_label, counted
from chipfit.memory import zeros

_VALUES_SHOWN = 6


class Mender:
    def __init__(self, lesson: Lesson) -> None:
        self.lesson, self.store = lesson, lesson.store

    def samples(self, text: str) -> None:
        store = self.store
        wanted = text and self._existing(_words(text, "samples, or samples apple")[0])
        if not len(store):
            print("There are no samples.")
            return
        names, found = history.row_labels(store)
        size = store.row_bytes() // 4
        # Features would tell a reader nothing.
        values = zeros(0 if store.n_features else min(size, _VALUES_SHOWN))
        with store.open_rows() as file:
            for row, index in enumerate(found):
                if index and wanted in ("", names[index]):
                    file.seek(row * 4 * size)
                    file.readinto(values)  # type: ignore
                    shown = "".join([f" {value:g}" for value in values]) + " ..." * (0 < len(values) < size)
                    print(f"{row + 1:4}  {names[index]}" + (shown and ":" + shown))

    def rename(self, text: str) -> None:
        old, new = _words(text, "rename aple apple", 2)
        if self._is_inherited(old):
            raise ValueError(f"{old} is a class of the model that this lesson began with, and keeps its name")
        joins = new in self.store.names
        self._move(self.store.count(self._existing(old)), 0, old, new)
        print(f"{old} is now {'part of ' * joins}{self._tally(new)}.")

    def relabel(self, text: str) -> None:
        word, new = _words(text, "relabel 3 apple", 2)
        number, old = self._sample(word)
        self._move(1, number, old, new)
        print(f"Moved sample {number} from {old} to {self._tally(new)}.")

    def forget(self, text: str) -> None:
        word, store = _words(text, "forget 3, or forget apple")[0], self.store
        if word.lstrip("#").isdigit() and not text.startswith('"'):
            if word.isdigit() and word in store.names:
                raise ValueError(f'type forget #{word} for that sample, or forget "{word}" for that class')
            number, old = self._sample(word)
            self._move(1, number, old, "")
            print(f"Forgot sample {number}, of {self._tally(old)}.")
            return
        count, is_inherited = store.count(self._existing(word)), self._is_inherited(word)
        self._move(count, 0, word, "")
        print(f"Forgot {counted(count, 'sample')} of {word}.")
        if is_inherited:
            print("It stays a class, as the model that this lesson began with knows it.")

    def undo(self) -> None:
        lesson, store = self.lesson, self.store
        if not store.rows:
            raise ValueError("there is no sample to take back")
        moves = history.standing_moves(store) if store.moves else ()
        if moves and moves[-1][1] == store.rows:
            count, number, old = moves[-1][2].split(MOVE)[1:4]
            store.change(UNDO + moves[-1][2])
            moved = f"sample {number}" if int(number) else counted(int(count), "sample")
            print(f"Put {moved} back in {self._tally(old)}.")
            return
        name, model = store.last_label(), lesson.model
        store.change(UNDO + name)
        if model and not (store.rows or lesson.request.model) and is_blank(model):
            # The first sample may have had the wrong number of values.
            lesson.start_afresh(model)
        print(f"Took back a sample of {name}, which has {store.count(name)} left.")

    def _move(self, count: int, number: int, old: str, new: str) -> None:
        if old == new:
            raise ValueError(f"the label is {new} already")
        if new:
            check_label(new)
            self.lesson.admit(new)
        self.store.change(MOVE.join(("", str(count), str(number), old, new)))

    def _existing(self, name: str) -> str:
        if name not in self.store.names:
            raise ValueError(f"there are no samples of '{name[:20]}'; status lists the classes")
        return name

    def _sample(self, word: str) -> tuple[int, str]:
        """Its number and its label."""
        digits, (names, found) = word.lstrip("#"), history.row_labels(self.store)
        if not (digits.isdigit() and 0 < int(digits) <= len(found) and found[int(digits) - 1]):
            raise ValueError(f"there is no sample '{word[:20]}'; samples lists them")
        return int(digits), names[found[int(digits) - 1]]

    def _is_inherited(self, name: str) -> bool:
        lesson = self.lesson
        is_known = bool(lesson.model) and name in known_classes(lesson.model)
        return is_known and name in known_classes(lesson.copy_of_base())

    def _tally(self, name: str) -> str:
        return f"{name}, which has {counted(self.store.count(name), 'sample')}"


def _words(text: str, example: str, count: int = 1) -> list[str]:
    words = []
    for _ in range(count):
        word, text = keyboard.first_word(text)
        if not word.strip():
            raise ValueError("something is missing, as in: " + example)
        words.append(word)
    if text:
        raise ValueError(f"'{text[:20]}' is one word too many: put a label with spaces in double quotes")
    return words
