"""A packed build on a board: what its tracebacks say, and what it says of files that are not its own."""

import re

import pytest

from chipfit_host.build import archives, package
from chipfit_host.build.kernels import kernel_members
from chipfit_host.build.sources import SOURCES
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
def test_each_frame_of_a_traceback_names_a_file_a_function_and_a_line_in_it(link, code):
    with pytest.raises(BoardError) as caught:
        link.exec("import chipfit as cf\n" + code)
    frames = re.findall(r'File "chipfit/(.*)", line (\d+), in (\w+)', caught.value.traceback)
    assert len(frames) >= 2
    for pattern, line, function in frames:
        start, folders, end = re.fullmatch(r"([^{]*)\{?([^}]*)\}?(.*)", pattern).groups()
        paths = [path for folder in folders.split(",") for path in SOURCES.glob(start + folder + end)]
        above = ["\n".join(path.read_text("utf-8").splitlines()[: int(line)]) for path in paths]
        assert function in [re.findall(r"def (\w+)", "def none" + text)[-1] for text in above], (
            pattern,
            line,
        )


def test_submodules_import_as_from_folders_and_leave_nothing_mounted(link):
    link.exec("from chipfit.engine.tape import Tape\nimport chipfit.layers.spatial, chipfit as cf, os")
    assert link.eval(
        "(Tape is cf.module('engine.tape').Tape, chipfit.layers.spatial.Conv1D is cf.Conv1D)"
    ) == (1, 1)
    with pytest.raises(BoardError, match="ImportError"):
        link.exec("import chipfit.engine.nothing")
    assert link.eval("os.listdir('/')") == ["lib"]


def test_a_damaged_archive_is_never_run(link, replacing):
    at = replacing.index(kernel_members("x64", inference_only=False)["linear for x64"]) + 200
    link.put(RUN, replacing[:at] + bytes([replacing[at] ^ 1]) + replacing[at + 1 :])
    with pytest.raises(BoardError, match=r"chipfit_run\.bin is damaged: run `chipfit deploy` again"):
        link.exec("import chipfit as cf\ncf.SEFR")


def test_kernels_of_another_mpy_version_say_to_deploy_again(link, replacing, monkeypatch):
    def with_old_kernels(members, build):
        name = "core for x64"
        return archives.write_archives({**members, name: b"M\x05" + members[name][2:]}, build)

    monkeypatch.setattr(package, "write_archives", with_old_kernels)
    link.put(RUN, package.build_package(architectures=["x64"])["chipfit_run.bin"])
    assert "does not suit this firmware: run `chipfit deploy` again" in link.exec(
        "import chipfit\nchipfit.backend()"
    )


def test_a_build_in_the_root_is_found_again_after_a_change_of_folder():
    with open_board(BoardOptions(profile="generic-s3")) as link:
        link.exec("import os\nfor name in os.listdir('lib'): os.rename('lib/' + name, name)")
        link.exec("import chipfit as cf\nmodel = cf.MLP([2, 2], standardize=False)\nmodel.predict([1, 1])")
        link.exec("os.chdir('lib')")
        assert link.eval("sum(model.predict_proba([1, 1]))") == pytest.approx(1)
