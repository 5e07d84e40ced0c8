"""A packed build on a board: what its tracebacks say, and what it says of files that are not its own."""

import ast
import re

import pytest

from chipfit_host.build import archives, package
from chipfit_host.build.kernels import kernel_members
from chipfit_host.build.sources import SOURCES, source_files
from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.errors import BoardError

RUN = "/lib/chipfit_run.bin"


@pytest.fixture(scope="module")
def _board():
    with open_board(BoardOptions()) as link:
        yield link


@pytest.fixture
def link(_board):
    _board.soft_reset()
    return _board


@pytest.fixture
def replacing(link):
    original = link.get(RUN)
    yield original
    link.soft_reset()
    link.put(RUN, original)


@pytest.mark.parametrize(
    "code", ["cf.Window(3, 0)", "cf.MLP([4, 3]).predict([1] * 4)", "cf.SEFR(2, 2).learn([1], 0)"]
)
def test_each_frame_of_a_traceback_names_its_own_file_function_and_line(link, code):
    with pytest.raises(BoardError) as caught:
        link.exec("import chipfit as cf\n" + code)
    frames = re.findall(r'File "chipfit/(.*)", line (\d+), in (\w+)', caught.value.traceback)
    assert len(frames) >= 2
    statements = []
    for path, line, function in frames:
        holding = [x for x in ast.walk(ast.parse((SOURCES / path).read_text("utf-8"))) if spans(x, int(line))]
        assert [x.name for x in holding if isinstance(x, ast.FunctionDef)][-1] == function
        statements.append(holding[-1])
    assert all("(" in ast.unparse(statement) for statement in statements)
    assert isinstance(statements[-1], ast.Raise)


def spans(node, line):
    return isinstance(node, ast.stmt) and node.lineno <= line <= node.end_lineno


def test_every_module_imports_as_from_a_folder(link):
    names = [".".join(path.with_suffix("").parts) for path in source_files() if path.stem != "__init__"]
    for name in set(names) - {"runtime.foreign"}:
        link.exec(f"import chipfit.{name}")
    assert link.eval("chipfit.layers.spatial.Conv1D is chipfit.Conv1D")
    with pytest.raises(BoardError, match="ImportError"):
        link.exec("import chipfit.engine.nothing")


def test_a_program_can_walk_all_files(link):
    link.exec(
        "import chipfit, os\n"
        "def walk(path):\n"
        " is_folder = os.stat(path or '/')[0] & 0x4000\n"
        " return sum([walk(f'{path}/{x}') for x in os.listdir(path or '/')], []) if is_folder else [path]"
    )
    assert sorted(link.eval("walk('')")) == ["/lib/chipfit.mpy", RUN, "/lib/chipfit_train.bin"]
    with pytest.raises(BoardError, match="OSError"):
        link.exec("os.rmdir('/.chipfit')")


@pytest.mark.parametrize("size", [0, 5, 9000, -1, -9000])
def test_an_archive_that_is_cut_short_says_to_deploy_again(link, replacing, size):
    link.put(RUN, replacing[:size])
    with pytest.raises(BoardError, match=r"ImportError: chipfit_run\.bin .* run `chipfit deploy` again"):
        link.exec("import chipfit as cf\ncf.SEFR")


AT_EVERY_BRANCH = """
import micropython
ticks = 0
def tick(_):
    global ticks
    ticks += 1
    if ticks == {moment}:
        {action}
    elif ticks < {moment}:
        micropython.schedule(tick, 0)
micropython.schedule(tick, 0)
"""


def test_a_callback_may_make_a_first_prediction_while_anything_is_imported(link):
    for moment in range(1, 2500, 41):
        link.soft_reset()
        link.exec(
            "import chipfit as cf\nfound = []\n"
            "model = cf.MLP([2, 2], standardize=False)\nmodel.set_weights([[0, 0, 1, 1], [0, 0]])\n"
            "other = cf.MLP([2, 2], standardize=False)\n"
            + AT_EVERY_BRANCH.format(moment=moment, action="found.append(model.classify(b'ab'))")
            + "other.predict(range(2)), cf.Trainer, cf.LDA, cf.Window, cf.Dataset([[1, 2]], [0])\n"
            f"while ticks < {moment}: pass"
        )
        assert link.eval("found") == ["1"], moment


@pytest.mark.parametrize("member", ["/linear-kernels for x64.mpy", "/linear/model.mpy"])
def test_a_damaged_archive_is_never_run(link, replacing, member):
    content = (kernel_members("x64", inference_only=False) | package.bytecode_members(False))[member]
    start = replacing.index(content)
    for at in range(start - 6, start + len(content), len(content) // 60):
        link.soft_reset()
        link.put(RUN, replacing[:at] + bytes([replacing[at] ^ 1 << at % 8]) + replacing[at + 1 :])
        with pytest.raises(BoardError, match=r"chipfit_run\.bin is damaged: run `chipfit deploy` again"):
            link.exec("import chipfit as cf\ncf.SEFR")


def test_kernels_of_another_mpy_version_say_to_deploy_again(link, replacing, monkeypatch):
    def with_old_kernels(members, build):
        name = "/kernels-core for x64.mpy"
        return archives.write_archives({**members, name: b"M\x05" + members[name][2:]}, build)

    monkeypatch.setattr(package, "write_archives", with_old_kernels)
    link.put(RUN, package.build_package(architectures=["x64"])["chipfit_run.bin"])
    assert "run `chipfit deploy` again" in link.exec("import chipfit\nchipfit.backend()")


def test_a_build_in_the_root_is_found_again_after_a_change_of_folder():
    with open_board(BoardOptions(profile="generic-s3")) as link:
        link.exec("import os\nfor name in os.listdir('lib'): os.rename('lib/' + name, name)")
        link.exec("import chipfit as cf\nmodel = cf.MLP([2, 2], standardize=False)\nmodel.predict([1, 1])")
        link.exec("os.chdir('lib')")
        assert link.eval("sum(model.predict_proba([1, 1]))") == pytest.approx(1)
