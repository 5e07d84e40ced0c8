import json

import pytest

from chipfit_host.build.bundle import write_bundle
from chipfit_host.build.bytecode import mpy_cross
from chipfit_host.build.package import build_package
from chipfit_host.device import deploy as steps
from chipfit_host.device.deploy import deploy
from chipfit_host.device.link.link import Link
from chipfit_host.errors import ChipfitError

INFERENCE = {"/lib/chipfit.mpy": b"x = 1", "/lib/chipfit_run.bin": b"kernels"}
FULL = INFERENCE | {"/lib/chipfit_train.bin": b"y = 2" * 2000}
RELEASED = ["chipfit/__init__.mpy", "chipfit/train/kernels/sefr.mpy", "chipfit/model.mpy.part"]
RELEASED += ["chipfit_core_xtensawin.mpy", "chipfit_train_sefr_x64.mpy", "chipfit_train_network_x64.mpy"]
USERS = {
    "/main.py": b"pass",
    "/lib/chipfit_notes.py": b"mine",
    "/lib/chipfit_mine_x64.mpy": b"",
    "/lib/a/b": b"c",
}
WALK = """
import os
def walk(folder):
    found = {} if os.listdir(folder) else {folder: None}
    for name, kind, *_ in os.ilistdir(folder):
        path = folder + name
        found.update(walk(path + '/') if kind == 0x4000 else {path: open(path, 'rb').read()})
    return found
"""


def everything_on(link):
    link.exec(WALK)
    return link.eval("walk('/')")


def test_only_changes_are_copied(link):
    assert deploy(link, FULL).copy == FULL
    assert not deploy(link, FULL).copy
    edit = {"/lib/chipfit.mpy": b"x = 2"}
    assert deploy(link, FULL | edit).copy == edit
    assert everything_on(link) == FULL | edit


def test_stale_files_go_and_the_users_stay(link):
    for path, data in USERS.items():
        link.put(path, data)
    deploy(link, FULL)
    deploy(link, INFERENCE)
    assert everything_on(link) == USERS | INFERENCE


def test_nothing_is_left_of_the_first_releases_layout(link):
    for path, data in (USERS | {f"/lib/{name}": b"old" for name in RELEASED}).items():
        link.put(path, data)
    assert deploy(link, FULL).set_aside is None
    assert everything_on(link) == USERS | FULL


def test_a_users_file_in_the_old_folder_is_kept_where_it_hides_nothing(link):
    for name in ("chipfit/__init__.mpy", "chipfit/layers/mine.py", "chipfit-old/a"):
        link.put(f"/lib/{name}", b"text")
    assert deploy(link, FULL).set_aside == "/lib/chipfit-old-old"
    kept = dict.fromkeys(["/lib/chipfit-old-old/layers/mine.py", "/lib/chipfit-old/a"], b"text")
    assert everything_on(link) == FULL | kept


def test_an_interrupted_deploy_is_mended_by_another(link):
    def interrupt(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        deploy(link, FULL, interrupt)
    # As a loss of power would leave them.
    link.put("/lib/chipfit_train.bin.part", b"mo")
    link.put("/lib/chipfit_run.bin", b"ker")
    deploy(link, FULL)
    assert everything_on(link) == FULL


def test_a_bundle_replaces_an_earlier_one_and_nothing_else(tmp_path):
    (tmp_path / "notes.txt").touch()
    write_bundle(tmp_path, {"chipfit/a.mpy": b"a", "chipfit/train/b.mpy": b"b"}, {"c.py": b""})
    write_bundle(tmp_path, {"chipfit/a.mpy": b"a"}, {})
    names = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*")}
    assert names == {"notes.txt", "package.json", "manifest.py", "chipfit", "chipfit/a.mpy"}


@pytest.mark.parametrize("name", ["package.json", "manifest.py", "chipfit.mpy"])
def test_a_bundle_spares_someone_elses_files(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(ChipfitError, match="would be lost"):
        write_bundle(tmp_path, {"chipfit.mpy": b"a"}, {})
    assert (tmp_path / name).read_text() == "{}"


def test_a_build_installs_with_mip(chipfit, mpremote, port, tmp_path):
    files = json.loads(chipfit("build", "--out", "dist", "--json").stdout)["files"]
    mpremote("connect", port, "mip", "install", "dist/package.json")
    with Link(port) as link:
        link.exec("import chipfit")
        expected = {f"/lib/{name}": (tmp_path / "dist" / name).read_bytes() for name in files}
        assert {path: link.get(path) for path in expected} == expected


def test_from_blank_to_full_to_inference_only(chipfit, blank_port):
    def run(*arguments, **options):
        return json.loads(chipfit(*arguments, "--port", blank_port, "--json", **options).stdout)

    assert "not installed. Run `chipfit deploy`" in chipfit.fails("doctor", "--port", blank_port)
    full = run("deploy")
    assert full["training"]
    assert run("deploy")["copied"] == []
    found = {check["check"]: check for check in run("doctor")["checks"]}
    assert found["package"]["status"] == "ok"
    assert found["backend"]["found"].startswith(full["backend"])

    lean = run("deploy", env={"TINY_AI_TRAINING_ENABLED": "0"})
    assert not lean["training"]
    with Link(blank_port) as link:
        assert sorted(link.eval("__import__('os').listdir('/lib')")) == ["chipfit.mpy", "chipfit_run.bin"]
        link.put("/lib/chipfit_run.bin", build_package()["chipfit_run.bin"])
    assert "is of another version" in chipfit.fails("doctor", "--port", blank_port)
    assert run("deploy", "--inference-only")["copied"] == ["/lib/chipfit_run.bin"]


# Each stands for a package whose vector kernels behave so.
FAKE_PACKAGE = """
import machine
__version__, TRAINING_ENABLED, USES_VECTORS = "0", True, False
class Module:
    uses_vectors = property(lambda _: USES_VECTORS)
    def run(self):
        if USES_VECTORS:
            {}
        return "xtensawin"
def module(name):
    return __import__("chipfit") if name == "loader" else Module()
"""


@pytest.mark.parametrize(
    ("behaviour", "reason"),
    [
        ("pass", None),
        ("raise RuntimeError('wrong sums')", "wrong sums"),
        ("machine.reset()", "reset the board"),
        ("while True: pass", "stopped answering"),
    ],
)
def test_the_vector_kernels_go_on_only_if_they_pass_on_the_board(port, monkeypatch, behaviour, reason):
    monkeypatch.setattr(steps, "_CHECK_S", 20 if reason != "stopped answering" else 2)
    scalar = mpy_cross(FAKE_PACKAGE.format(behaviour), "chipfit")
    with Link(port) as link:
        link.put(steps.PACKAGE, scalar)
        failure = steps.switch_vectors_on(link, b"the loader with vectors")
    assert reason in failure if reason else failure is None
    with Link(port) as link:
        assert link.get(steps.PACKAGE) == (scalar if reason else b"the loader with vectors")
        monkeypatch.undo()
        assert not reason or not steps.self_test(link).vectors
