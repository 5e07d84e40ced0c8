"""Parts of a dataset, other than a random share: given rows, whole groups, the end in time, and folds."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.data.dataset import HELD_OUT, KEPT, Dataset, Order, kernels, shares
from chipfit.memory import zeros
from chipfit.runtime.checks import LARGEST, expect, whole
from chipfit.runtime.program import Given, Program, execute, load_kernels, run

if TYPE_CHECKING:
    from collections.abc import Iterable

_kernels = load_kernels("data.subset_kernels")
_WAYS = ("random", "time", "groups", "distinct", "auto")
# Whether rows are a series is judged by so many of their values, and from so many rows on.
_JUDGED_VALUES = 64
_SHORTEST_SERIES = 30


def subset(data: Dataset, places: "Iterable[int]") -> Dataset:
    rows, sides, count = _rows_of(data), zeros(data.n_stored, "B"), 0
    for place in places:
        row = rows[whole("row", place, 0, len(rows) - 1)]
        count += not sides[row]
        sides[row] = KEPT
    return data.part(sides, KEPT, count)


def split(data: Dataset, ratio: float, seed: int, by: str) -> tuple[Dataset, Dataset]:
    by = way_of(data, by)
    if by == "random":
        return data.split(ratio, seed)
    if by == "time":
        return _stretches(data, 1 - ratio, 1)
    train, test = _chains(data, _keys(data, by), ratio, seed)
    if ratio and by == "groups" and not len(test):
        raise ValueError("no group can be held out and leave each class to train on: split by 'time'")
    return train, test


def folds(data: Dataset, count: int, seed: int, by: str) -> list[tuple[Dataset, Dataset]]:
    whole("folds", count, 2, 255)
    by = way_of(data, by)
    if by == "time":
        pairs = [_stretches(data, fold / count, (fold + 1) / count) for fold in range(count)]
        return [pair for pair in pairs if len(pair[1])]
    keys = _keys(data, by) if by != "random" else None
    rest, parts = data, []
    for left in range(max(min(count, _fewest_groups(data)), 2) if by == "groups" else count, 1, -1):
        rest, part = _chains(rest, keys, 1 / left, seed) if keys else rest.split(1 / left, seed)
        parts += [part] if len(part) else []
    expect(parts, "dataset", "enough samples, or groups, of each class for two folds", len(data))
    return [(_without(data, part), part) for part in parts + [rest]]


def _without(data: Dataset, part: Dataset) -> Dataset:
    sides = zeros(data.n_stored, "B")
    for rows, side in (_rows_of(data), KEPT), (_rows_of(part), 0):
        execute((_kernels.mark, sides, rows, len(rows), side))
    return data.part(sides, KEPT, len(data) - len(part))


def way_of(data: Dataset, by: str) -> str:
    expect(by in _WAYS, "by", _WAYS, by)
    expect(by != "groups" or data.groups, "dataset", "groups, to split by them", None)
    if by != "auto":
        return by
    if data.groups:
        return "groups" if _fewest_groups(data) > 1 else "time"
    return "time" if data.hop or _is_series(data) else "distinct"


def _rows_of(data: Dataset) -> array:
    return Order(len(data), data.membership).arranged()


def _labels_of(data: Dataset, rows: array) -> array:
    """Without labels, all rows are of class 0."""
    labels = data.has_labels() and data.answers
    return array("i", (labels[row] for row in rows)) if labels else zeros(len(rows), "i")


def _fewest_groups(data: Dataset) -> int:
    """The number of groups in the class that has the fewest."""
    assert data.groups
    rows, found = _rows_of(data), {}
    for place, label in enumerate(_labels_of(data, rows)):
        found.setdefault(label, set()).add(data.groups[rows[place]])
    return min([len(groups) for groups in found.values()] or [0])


def _is_series(data: Dataset) -> bool:
    """Whether most features change far less between a class's rows than they would in random order."""
    if len(data.shape) > 1 or len(data) < _SHORTEST_SERIES:
        return False
    width, has_labels = min(data.n_features, _JUDGED_VALUES), data.has_labels()
    classes, steps, squares = len(data.class_sizes()), zeros(width), zeros(width)
    state = (zeros(classes, "i"), zeros(classes * width), zeros(classes * width), steps, squares, width)
    program = Program((_kernels.add_steps, Given("f"), Given()) + state)
    for x, label in data.samples():
        run(program.code, x, label if has_labels else 0)
    # Von Neumann's ratio is 2 for values in random order.
    are_smooth = [steps[i] < squares[i] for i in range(width) if squares[i]]
    return 2 * sum(are_smooth) > len(are_smooth)


def _keys(data: Dataset, by: str) -> array:
    """For each stored row a number, which is the same for rows that belong on one side."""
    if by == "groups" and data.groups:
        return data.groups
    keys, rows = zeros(data.n_stored, "i"), _rows_of(data)
    hashing = Program((_kernels.hash_row, keys, Given(), Given("f")))
    for place, (x, _) in enumerate(data.samples()):
        run(hashing.code, rows[place], x)
    return keys


def _chains(data: Dataset, keys: array, ratio: float, seed: int) -> tuple[Dataset, Dataset]:
    """Holds out all the rows of some keys, coming as near to each class's share as that allows."""
    rows, count, sizes = _rows_of(data), len(data), data.class_sizes()
    following, firsts, slots = zeros(count, "i"), zeros(count, "i"), count * 5 // 4 + 1
    own_keys = array("i", (keys[row] for row in rows))
    chains = execute((_kernels.chain, following, firsts, own_keys, count, zeros(slots, "i"), slots))
    del own_keys
    sides, spare = zeros(data.n_stored, "B"), array("i", [size - 1 for size in sizes])
    execute((_kernels.mark, sides, rows, count, KEPT), (kernels.shuffle, firsts, chains, seed))
    deal = (firsts, chains, following, _labels_of(data, rows), shares(sizes, ratio), spare, rows, sides)
    held_out = execute((_kernels.deal_chains,) + deal + (1,))
    if ratio and not held_out:
        held_out = execute((_kernels.deal_chains,) + deal + (-LARGEST,))
    return data.part(sides, KEPT, count - held_out), data.part(sides, HELD_OUT, held_out)


def _stretches(data: Dataset, start: float, end: float) -> tuple[Dataset, Dataset]:
    """Holds out this part of each class's rows. Windows that overlap those go to neither side."""
    rows, sizes, sides = _rows_of(data), data.class_sizes(), zeros(data.n_stored, "B")
    labels, seen, kept = _labels_of(data, rows), [0] * len(sizes), list(sizes)
    bounds = [(int(start * size + 0.5), int(end * size + 0.5)) for size in sizes]
    held_out = []
    for place, label in enumerate(labels):
        sides[rows[place]] = KEPT
        if bounds[label][0] <= seen[label] < bounds[label][1] and kept[label] > 1:
            sides[rows[place]] = HELD_OUT
            kept[label] -= 1
            held_out.append(place)
        seen[label] += 1
    reach = (data.shape[-1] - 1) // data.hop if data.hop and len(data.shape) == 2 else 0
    done, groups = 0, data.groups
    for held in held_out if reach else ():
        for place in range(max(held - reach, done), min(held + reach + 1, len(rows))):
            if not groups or groups[rows[place]] == groups[rows[held]]:
                done = place + 1
                if sides[rows[place]] == KEPT and kept[labels[place]] > 1:
                    sides[rows[place]] = 0
                    kept[labels[place]] -= 1
    return data.part(sides, KEPT, sum(kept)), data.part(sides, HELD_OUT, len(held_out))
