"""What a build keeps in flash until it is needed, and what a small heap unloads, changes no result."""

import inspect
import re

import pytest

import chipfit as cf
from chipfit import names
from chipfit.data.batches import Rows
from chipfit.engine.tape import Tape, Tensor
from chipfit_host.build.sources import SOURCES
from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.errors import BoardError
from onboard_tools import at_every_jump, with_heap_left

START = """
import chipfit as cf, gc
loaded = []
def noting(name, offset, stream=cf._stream):
    loaded.append(offset)
    return stream(name, offset)
cf._stream = noting
def in_use():
    gc.collect()
    return gc.mem_alloc()
data = cf.Dataset([[i % 3 + i / 100, i % 5] for i in range(30)], [i % 3 for i in range(30)])
def fit(model, **settings):
    return cf.Trainer(model, cf.Adam(0.01)).fit(data, val=data, epochs=2, verbose=False, **settings).loss
"""


@pytest.fixture(scope="module")
def _boards():
    with open_board(BoardOptions(profile="generic-s3")) as small, open_board(BoardOptions()) as large:
        yield small, large


@pytest.fixture
def boards(_boards):
    for link in _boards:
        link.soft_reset()
        link.exec(START)
    return _boards


@pytest.fixture
def small(boards):
    return boards[0]


def test_a_small_heap_gets_back_the_code_that_set_a_fit_up(boards):
    for link in boards:
        link.soft_reset()
        link.exec("import gc; gc.collect(); before = gc.mem_alloc()")
        link.exec(START + "model = cf.MLP([2, 8, 3]); fit(model)")
    small, large = (link.eval("in_use() - before") for link in boards)
    assert small < 0.75 * large


def test_a_loaded_model_keeps_only_the_code_that_answers(boards):
    for link in boards:
        link.exec("model = cf.MLP([2, 8, 3]); fit(model); model.save('m.cfit')")
        link.soft_reset()
        link.exec("import gc; gc.collect(); before = gc.mem_alloc()")
        link.exec("import chipfit as cf; model = cf.load('m.cfit'); model.classify([1, 1]); gc.collect()")
    small, large = (link.eval("gc.mem_alloc() - before") for link in boards)
    assert small < 0.75 * large


def test_results_are_those_of_a_heap_that_unloads_nothing(boards):
    job = """
model = cf.Sequential([cf.Standardize(), cf.Dense(2, 4), cf.BatchNorm1D(4), cf.Tanh(), cf.Dense(4, 3)])
found = [fit(model), model.predict([1, 1]), fit(model, batch_size=7), list(model.scores([2, 1]))]
model.add_class("new")
model.save("m.cfit")
found.append(list(cf.load("m.cfit").predict_proba([0, 3])))
sefr = cf.SEFR(2, 3)
sefr.fit(data)
found += [sefr.classify([1, 1]), sefr.learn([2, 2], 2), sefr.train(), list(sefr.scores([2, 2]))]
"""
    for link in boards:
        link.exec(job)
    assert boards[0].eval("found") == boards[1].eval("found")


def test_code_that_a_program_comes_back_for_is_soon_kept(small):
    small.exec("model = cf.MLP([2, 3])\nfor _ in range(5): fit(model); model.predict([1, 1])")
    # Unloaded once after a fit, and once after an answer.
    assert max(map(small.eval("loaded").count, small.eval("loaded"))) == 3


@pytest.mark.parametrize("period", [13, 31, 97])
def test_a_callback_may_unload_the_code_that_it_interrupts(boards, period):
    job = f"""
jumps, unload = [0], cf.module("runtime").unload_all_setup
def unloading():
    jumps[0] += 1
    if jumps[0] % {period} == 0:
        unload()
model = cf.MLP([2, 4, 3])
loss = at_every_jump(unloading, fit, model)
"""
    _, link = boards
    link.exec("def outcome(call):\n call()\n return 'ok'\n" + inspect.getsource(at_every_jump) + job)
    assert link.eval("len(loaded) > len(set(loaded))")
    assert link.eval("loss") == link.eval("fit(cf.MLP([2, 4, 3]))")


def test_a_full_heap_is_blamed_when_the_code_cannot_come_back(small):
    small.exec("model = cf.MLP([2, 3]); trainer = cf.Trainer(model, cf.Adam()); trainer.fit(data, epochs=1)")
    small.exec(inspect.getsource(with_heap_left))
    with pytest.raises(BoardError, match=r"needs \d+ more bytes.*the code that trains"):
        small.exec("with_heap_left(8000, trainer.fit, data)")
    assert len(small.eval("trainer.fit(data, epochs=1, verbose=False).loss")) == 1


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("cf.MLP([4])", '"sizes"'),
        ("cf.MLP([2, 3]).predict([1, 1])", "raise ValueError("),
        ("cf.Trainer(cf.MLP([2, 3]), cf.Adam()).fit(data, config=3)", '"config"'),
        ("cf.SEFR(2, 2).learn([1, 1], 'x')", "unknown label"),
    ],
)
def test_an_error_names_the_very_line_that_raises_it(small, code, words):
    with pytest.raises(BoardError) as caught:
        small.exec(code)
    path, line = re.findall(r'File "chipfit/([^*"]*)", line (\d+)', caught.value.traceback)[-1]
    assert words in (SOURCES / path).read_text("utf-8").splitlines()[int(line) - 1]


def public_functions():
    """How a board gets each, and the names of its arguments."""
    owners = {f"cf.{name}": getattr(cf, name) for name in names.entries(True) if name[0].isalpha()}
    owners["cf.Trainer.Config"] = cf.Trainer.Config
    for kind in Tape, Tensor, Rows:
        owners[f"cf.module({kind.__module__.removeprefix('chipfit.')!r}).{kind.__name__}"] = kind
    for name, owner in owners.items():
        members = inspect.getmembers_static(owner) if inspect.isclass(owner) else [("", owner)]
        for member, function in members:
            if inspect.isfunction(function) and (member == "__init__" or not member.startswith("_")):
                yield f"{name}.{member}".rstrip("."), inspect.getfullargspec(function).args


def test_every_public_argument_can_be_passed_by_name(boards):
    """Given by place and by name, one that is known is refused before the function runs."""
    boards[1].exec("""
def unknown(function, arguments):
    for name in arguments:
        try:
            function(*[None] * len(arguments), **{name: None})
        except TypeError as error:
            if "multiple values" in str(error):
                continue
        yield name
""")
    functions = list(public_functions())
    found = {name: boards[1].eval(f"list(unknown({name}, {arguments}))") for name, arguments in functions}
    assert len(functions) > 300
    assert {name: arguments for name, arguments in found.items() if arguments} == {}
