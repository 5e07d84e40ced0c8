"""Large models take quicker ways from flash to their first answer, and must answer as they always did."""

import pytest

from board_kit import allocated, cf
from chipfit_host.build.standalone import standalone_module
from chipfit_host.errors import BoardError
from onboard_tools import equipped

X = [at % 7 / 7 for at in range(300)]


@pytest.fixture
def large(tmp_path):
    """A file of 77 kB, and its scores."""
    model = cf.Sequential([cf.Dense(300, 64)])
    model.save(tmp_path / "large.cfit")
    return tmp_path / "large.cfit", list(model.scores(X))


def test_a_large_file_is_checked_and_leaves_the_collector_as_it_was(compiled, large):
    def scenario(x):
        import gc

        import chipfit as cf

        scores, states = list(cf.load("large.cfit").scores(x)), [gc.isenabled()]
        gc.disable()
        cf.load("large.cfit")
        states.append(gc.isenabled())
        gc.enable()
        return scores, states

    content = large[0].read_bytes()
    compiled.put("large.cfit", content)
    assert compiled(scenario, X) == (pytest.approx(large[1], abs=1e-5), [True, False])
    compiled.put("large.cfit", content[:50_000] + bytes([content[50_000] ^ 1]) + content[50_001:])
    with pytest.raises(BoardError, match="checksum is wrong"):
        compiled(scenario, X)


def test_a_module_reads_its_weights_from_its_own_file_or_says_that_they_are_missing(board_named, large):
    def scenario(name, x):
        return list(__import__(name).scores(x))

    board, content = board_named("ample"), standalone_module(cf.load(large[0]), "x64")
    board.put("whole.mpy", content)
    board.put("short.mpy", content[:60_000])
    assert board(scenario, "whole", X) == pytest.approx(large[1], abs=1e-5)
    with pytest.raises(BoardError, match=r"ImportError: .*short.mpy is cut short"):
        board(scenario, "short", X)


def test_no_array_of_floats_is_made_for_a_frame(compiled):
    def scenario():
        frames = [bytes((at * step) % 256 for at in range(24 * 24)) for step in (1, 3, 5, 7)]
        data = cf.Dataset([list(frame) for frame in frames], [0, 1, 0, 1], shape=(1, 24, 24))
        model = cf.Sequential([cf.Conv2D(1, 2, 3, 2), cf.GlobalAvgPool(), cf.Dense(2, 2)], (1, 24, 24))
        cf.Trainer(model, cf.Adam()).fit(data, epochs=1, verbose=False)
        int8 = cf.quantize(model, data)
        assert int8.decline_limit
        calls = (int8.predict, int8.classify)
        assert [call(frames[0]) for call in calls] == [call(list(frames[0])) for call in calls]
        return [allocated(lambda call=call: call(frames[1])) for call in calls]

    assert max(equipped(compiled)(scenario)) < 24 * 24
