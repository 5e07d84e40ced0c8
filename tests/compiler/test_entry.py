"""The one native function that Python calls, as Xtensa code."""

from array import array

import numpy as np
import pytest

import chipfit as cf
from chipfit.kernels.language import Bytes, Floats, Ints
from chipfit.runtime import native
from chipfit.runtime.program import NOT_FINITE, WRONG_ARGUMENT, Given
from chipfit_host import compiler
from chipfit_host.bench import programs
from chipfit_host.bench.emulator import emulator
from chipfit_host.bench.heap import Overrun
from chipfit_host.bench.image import Image
from chipfit_host.device.onboard.workloads import BATCH, Workload


def keep(y: Ints, value: int, x: Floats, size: int) -> None:
    y[0] = value
    y[1] = size
    y[2] = int(x[size - 1])


def stop(status: int) -> int:
    return status


def poke(y: Ints, at: int) -> None:
    y[at] = 1


@pytest.fixture(scope="module")
def run(qemu):
    kernels = {kernel.__name__: kernel for kernel in (keep, stop, poke, echo, last, first_byte)}
    with emulator(Image([kernels])) as run:
        yield run


@pytest.mark.parametrize("value", [0, 1, -1, 2**30 - 1, -(2**30)])
def test_given_values_reach_the_kernel_and_surplus_ones_are_ignored(run, value):
    y = array("i", [0, 0, 0])
    assert run([(keep, y, Given(), Given("f"))], value, array("f", [5, 6, 7, 8]), None) == 0
    assert list(y) == [value, 4, 8]


FLOATS = array("f", [1, 2])
WRONG = {
    "nothing": (),
    "too few": (1,),
    "swapped": (FLOATS, 1),
    "a float for an int": (1.0, FLOATS),
    "a big int": (2**30, FLOATS),
    "None for an int": (None, FLOATS),
    "None for an array": (1, None),
    "an int for an array": (1, 2),
    "a list": (1, [1.0, 2.0]),
    "a memoryview": (1, memoryview(FLOATS)),
    "ints for floats": (1, array("i", [1, 2])),
    "doubles for floats": (1, array("d", [1, 2])),
}


@pytest.mark.parametrize("given", WRONG.values(), ids=WRONG)
def test_wrong_objects_are_refused_before_anything_runs(run, given):
    y = array("i", [0, 0, 0])
    assert run([(poke, y, 0), (keep, y, Given(), Given("f"))], *given) == WRONG_ARGUMENT
    assert list(y) == [0, 0, 0]


def echo(y: Floats, sizes: Ints, x: Floats, size: int) -> None:
    sizes[0] = size
    for i in range(size):
        y[i] = x[i]


@pytest.fixture(params=["xtensa", "python"])
def either(request):
    return request.getfixturevalue("run") if request.param == "xtensa" else programs.run_as_python


@pytest.mark.parametrize(
    ("width", "given", "values"),
    [
        (0, [1, -2.5, 2**24], [1, -2.5, 2**24]),
        (0, (0.25, -3), [0.25, -3]),
        (0, 7, [7]),
        (0, -0.5, [-0.5]),
        (0, [], []),
        (2, [[1, 2.5], (3, 4)], [1, 2.5, 3, 4]),
        (2, (array("f", [1, 2]), [3, 4]), [1, 2, 3, 4]),
        (2, array("f", [1, 2, 3]), [1, 2, 3]),
        (0, [1, 2, 3, 4, 5], None),
        (0, [1, None], None),
        (0, [1, "2"], None),
        (0, [True], None),
        (0, [2**30], None),
        (0, [[1, 2]], None),
        (0, None, None),
        (0, array("i", [1]), None),
        (1, 5, None),
        (2, [1, 2], None),
        (2, [[1, 2], [3]], None),
        (2, [[1, 2]] * 3, None),
        (2, [[1, None], [1, 2]], None),
        (2, [array("i", [1, 2])], None),
    ],
)
def test_sequences_are_copied_to_the_scratch_array_or_refused(either, width, given, values):
    y, sizes = array("f", [0] * 4), array("i", [-1])
    status = either([(echo, y, sizes, Given("f", array("f", [0] * 4), width))], given)
    assert (status, sizes[0]) == ((WRONG_ARGUMENT, -1) if values is None else (0, len(values)))
    assert list(y[: max(sizes[0], 0)]) == (values or [])


def last(y: Ints, x: Ints, size: int) -> None:
    y[0] = x[size - 1]


def test_whole_numbers_stay_whole(either):
    y = array("i", [0])
    program = [(last, y, Given("i", array("i", [0, 0])))]
    assert (either(program, [5, 1 - 2**30]), y[0]) == (0, 1 - 2**30)
    assert either(program, [5, 1.0]) == WRONG_ARGUMENT


def first_byte(y: Ints, x: Bytes, size: int, typecode: int) -> None:
    y[0] = x[0]
    y[1] = size
    y[2] = typecode


@pytest.mark.parametrize("typecode", "fihHBb")
def test_a_block_is_an_array_or_a_view_that_starts_where_it_was_cut(run, typecode):
    y, values = array("i", [0, 0, 0]), array(typecode)
    values.frombytes(bytes(range(1, 25)))
    for start, block in ((0, values), (2, memoryview(values)[2:])):
        assert run([(first_byte, y, Given("*"))], block) == 0
        assert list(y) == [1 + start * values.itemsize, len(values) - start, ord(typecode)]


@pytest.mark.parametrize("block", [array("d", [1]), memoryview(b"ab"), bytearray(2), [1], 1, None])
def test_other_blocks_are_refused(either, block):
    assert either([(first_byte, array("i", [0, 0, 0]), Given("*"))], block) == WRONG_ARGUMENT


@pytest.mark.parametrize("kind", [bytes, bytearray])
def test_a_view_of_bytes_is_taken_only_where_it_is_asked_for(either, kind):
    y, view = array("i", [0, 0, 0]), memoryview(kind([200, 7]))
    assert either([(first_byte, y, Given("*"))], view) == WRONG_ARGUMENT
    assert (either([(first_byte, y, Given("#"))], view), y[0], y[1]) == (0, 200, 2)


def test_an_altered_copy_is_what_linking_anew_gives():
    y = array("i", [0])

    def linked(first, second, third):
        operations = ((8, Given(), Given("f"), first, Given("*"), second), (12, y), (16, Given("f"), third))
        return native.link(operations, [], id)

    original = linked(100, 200, 1.0)
    changed = native.altered(original, [(0, 3, 300), (0, 5, 400), (2, 2, 0.5)])
    assert changed == linked(300, 400, 0.5) != original


@pytest.mark.parametrize("status", [NOT_FINITE, 1, 70_000])
def test_a_status_ends_the_program(run, status):
    y = array("i", [0, 0])
    assert run([(poke, y, 0), (stop, 0), (stop, status), (poke, y, 1)]) == status
    assert list(y) == [1, 0]


def test_a_view_starts_where_it_was_cut(run):
    y = array("i", [0] * 5)
    run([(poke, memoryview(y)[2:], 1)])
    assert list(y) == [0, 0, 0, 1, 0]


@pytest.mark.parametrize("at", [-1, 3])
def test_guard_words_notice_a_write_beside_a_buffer(run, at):
    with pytest.raises(Overrun):
        run([(poke, array("i", [0, 0, 0]), at)])


def test_a_group_tells_where_it_was_loaded(qemu, monkeypatch):
    group = {"stop": stop}
    monkeypatch.setattr(compiler, "compile_entry", lambda target: compiler.compile_kernels(group, target))
    image = Image([group])
    with emulator(image) as locate:
        assert locate([]) << 2 == image.entry


@pytest.mark.parametrize("name", ["mlp-small", "attention"])
def test_whole_training_steps_agree_with_python(chip, name):
    def trained():
        work = Workload(name, 2 * BATCH)
        work.trainer.optimizer = cf.Adam(0.01, eps=1e-4)
        start = np.concatenate(work.model.get_weights())
        losses = work.trainer.fit(work.data, epochs=2, verbose=False).loss
        return losses, np.concatenate(work.model.get_weights()) - start

    losses, changes = trained()
    with programs.run_by(chip):
        chip_losses, chip_changes = trained()
    assert np.abs(changes).max() > 0.02
    np.testing.assert_allclose(chip_losses, losses, rtol=1e-5)
    np.testing.assert_allclose(chip_changes, changes, atol=2e-5)
