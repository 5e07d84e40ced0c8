"""What stands behind the time of each whole job, in counts that repeat exactly.

The limits are a little above today's counts. Raise one only for something that its job needs.
"""

import json
import subprocess
import sys

import pytest

import chipfit as cf
from board_kit import blobs
from chipfit_host.build.standalone import standalone_module
from chipfit_host.device.board import BoardOptions, open_board

IRIS = """
import chipfit as cf
train, test = cf.load("iris.cfit").split(0.2, seed=42)
model = cf.MLP([4, 16, 8, 3])
trainer = cf.Trainer(model, cf.Adam(1e-3))
trainer.fit(train, val=test, epochs=100)
"""
# What comes before each job, and the job.
JOBS = {
    "train": ("", IRIS),
    "save": (IRIS, "model.save('saved.cfit')"),
    "predict": ("", "import chipfit as cf\ncf.load('model.cfit').predict([5.1, 3.5, 1.4, 0.2])"),
    "teach": ("", "import chipfit as cf\ncf.teach(path='taught.cfit', commands=['learn apple 150 7.5'])"),
    "standalone": ("", "import alone\nalone.predict([5.1, 3.5, 1.4, 0.2])"),
}
KINDS = ("opened", "looked_up", "bytecode", "recordings", "programs", "calls")
LIMITS = {
    "train": (4, 10, 54_000, 3, 23, 1500),
    "save": (1, 2, 3300, 0, 1, 500),
    "predict": (3, 9, 27_500, 1, 3, 830),
    "teach": (5, 14, 19_000),
    "standalone": (1, 4),
}
WATCHING = """
import os, sys, vfs
counts = dict(opened=0, looked_up=0)
class Watched:
    def __init__(self, files):
        self.files = files
    def __getattr__(self, name):
        if name in ("open", "stat", "rename", "remove", "mkdir", "ilistdir"):
            counts["looked_up"] += 1
            counts["opened"] += name == "open"
        return getattr(self.files, name)
[(files, _)] = vfs.mount()
vfs.umount("/")
vfs.mount(Watched(files), "/")
os.chdir("/")
sizes = []
def watch_loading():
    import chipfit
    def noting(name, offset, stream=chipfit._stream):
        sizes.append(0 if " for " in name else len(chipfit.member(name)))
        return stream(name, offset)
    chipfit._stream = noting
"""
# The back end is machine code on a board, so what it calls is not counted; nor is what importing calls.
TRACING = """
import json, sys
import chipfit.runtime.interpreted as back_end
counts, depth = dict(recordings=0, programs=0, calls=0), 0
def count(frame, event, _):
    global depth
    is_ours = frame.f_globals.get("__name__", "").startswith("chipfit")
    if frame.f_globals is vars(back_end) or frame.f_code.co_name in ("<module>", "entries"):
        depth += {{"call": 1, "return": -1}}.get(event, 0)
        counts["programs"] += event == "call" and frame.f_code is back_end.link.__code__
    elif event == "call" and is_ours and not depth and "<" not in frame.f_code.co_name:
        counts["calls"] += 1
        counts["recordings"] += frame.f_code.co_qualname == "Layout.__init__"
{before}
sys.setprofile(count)
{job}
sys.setprofile(None)
print(json.dumps(counts))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")
    data, model = cf.Dataset(*blobs(150, width=4)), cf.MLP([4, 16, 8, 3])
    data.save(folder / "iris.cfit")
    cf.Trainer(model, cf.Adam()).fit(data.split(0.8)[0], epochs=1, verbose=False)
    model.save(folder / "model.cfit")
    (folder / "alone.mpy").write_bytes(standalone_module(cf.load(folder / "model.cfit"), "x64"))
    return folder


@pytest.fixture(scope="module")
def link(folder):
    with open_board(BoardOptions()) as link:
        for path in folder.iterdir():
            link.put(path.name, path.read_bytes())
        yield link


def on_the_board(link, before, job):
    link.soft_reset()
    link.exec(WATCHING)
    script = f"{before}\nsizes.clear()\ncounts.update(opened=0, looked_up=0)\n{job}"
    link.exec(script.replace("import chipfit as cf", "import chipfit as cf; watch_loading()"))
    return link.eval("dict(counts, bytecode=sum(sizes))")


def on_the_computer(folder, before, job):
    """Python kernels are slow, so this trains for two epochs."""
    script = TRACING.format(before=before, job=job).replace("epochs=100", "epochs=2")
    printed = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, check=True)
    return json.loads(printed.stdout.splitlines()[-1])


@pytest.mark.parametrize("name", JOBS)
def test_a_job_does_no_more_than_it_did(link, folder, name):
    counts, limits = on_the_board(link, *JOBS[name]), dict(zip(KINDS, LIMITS[name], strict=False))
    if "calls" in limits:
        counts |= on_the_computer(folder, *JOBS[name])
    assert all(limit * 0.7 <= counts[kind] <= limit for kind, limit in limits.items()), str(counts)
