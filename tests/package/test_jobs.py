"""What stands behind each whole job's time and its peak of memory, in counts that repeat exactly.

On an ESP32 the heap doubles when a job's peak passes 64 kB and again at 128 kB, and Wi-Fi loses that memory
for good. docs/performance.md has the chip's figures for these counts. The limits are a little above
today's. Raise one only for something that its job needs, and then measure the job on a chip again.
"""

import json
import subprocess
import sys

import pytest

import chipfit as cf
from board_kit import blobs
from chipfit_host.build.kernels import kernel_members
from chipfit_host.build.standalone import standalone_module
from chipfit_host.device.board import BoardOptions, open_board

IRIS = """
import chipfit as cf
train, test = cf.load("iris.cfit").split(0.2, seed=42)
model = cf.MLP([4, 16, 8, 3])
trainer = cf.Trainer(model, cf.Adam(1e-3))
trainer.fit(train, val=test, epochs=100)
model.save("saved.cfit")
model.classify([5.1, 3.5, 1.4, 0.2])
"""
SEFR = """
import chipfit as cf
model = cf.SEFR(4, 2)
for label in range(2):
    model.learn([label, 1, 2, 3], label)
model.train()
model.predict([5.1, 3.5, 1.4, 0.2])
"""
JOBS = {
    "iris": IRIS,
    "sefr": SEFR,
    "classify": "import chipfit as cf\nmodel = cf.load('model.cfit')\nmodel.classify([5.1, 3.5, 1.4, 0.2])",
    "teach": "import chipfit as cf\ncf.teach(path='taught.cfit', commands=['learn apple 150 7.5'])",
    "standalone": "import alone\nalone.predict([5.1, 3.5, 1.4, 0.2])",
}
# Files looked up; modules, their bytes, and the bytes of the S3's machine code, none of which is ever freed;
# the most bytes in arrays and the most of chipfit's objects that are alive at once; and Python calls.
KINDS = ("looked_up", "modules", "bytecode", "machine_code", "array_bytes", "objects", "calls")
LIMITS = {
    "iris": (12, 31, 60_900, 16_500, 11_500, 76, 2150),
    "sefr": (9, 18, 25_500, 9600, 1200, 15, 160),
    "classify": (10, 17, 33_000, 7400, 2400, 33, 850),
    "teach": (14, 14, 31_000),
    "standalone": (4,),
}

WATCHING = """
import os, vfs
looked_up, loaded = [0], {}
class Watched:
    def __init__(self, files):
        self.files = files
    def __getattr__(self, name):
        looked_up[0] += name in ("open", "stat", "rename", "remove", "mkdir", "ilistdir")
        return getattr(self.files, name)
[(files, _)] = vfs.mount()
vfs.umount("/")
vfs.mount(Watched(files), "/")
os.chdir("/")
def watch_loading():
    import chipfit
    def noting(path, read=chipfit.open_member):
        loaded[path] = len(read(path).read())
        return read(path)
    chipfit.open_member = noting
"""
# Kernels are machine code on a board, so what they call is not counted; nor is what importing calls.
# The heap is fullest when a program is linked, with its tape still alive.
TRACING = """
import gc, json, sys
from array import array
import chipfit.runtime.interpreted as back_end
counts, depth = dict(calls=0, array_bytes=0, objects=0), 0
def is_ours(x):
    return str(type(x).__module__).startswith("chipfit")
def census():
    gc.collect()
    alive = gc.get_objects()
    size = sum(len(x) * x.itemsize for x in alive if type(x) is array)
    counts["array_bytes"] = max(counts["array_bytes"], size)
    counts["objects"] = max(counts["objects"], sum(map(is_ours, alive)))
def count(frame, event, _):
    global depth
    if frame.f_globals is vars(back_end) or frame.f_code.co_name == "<module>":
        depth += {{"call": 1, "return": -1}}.get(event, 0)
        if event == "call" and frame.f_code is back_end.link.__code__:
            census()
    elif event == "call" and frame.f_globals["__name__"].startswith("chipfit") and not depth:
        counts["calls"] += "<" not in frame.f_code.co_name
sys.setprofile(count)
{job}
sys.setprofile(None)
census()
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


def on_the_board(link, job):
    link.soft_reset()
    link.exec(WATCHING)
    link.exec(job.replace("import chipfit as cf", "import chipfit as cf; watch_loading()"))
    looked_up, loaded = link.eval("(looked_up[0], loaded)")
    groups = [path.replace(" for x64", " for vectors") for path in loaded if " for " in path]
    s3_code = kernel_members("xtensawin", inference_only=False)
    return {
        "looked_up": looked_up,
        "modules": len(loaded),
        "bytecode": sum(size for path, size in loaded.items() if " for " not in path),
        "machine_code": sum(len(s3_code[group]) for group in groups),
    }


def on_the_computer(folder, job):
    """Python kernels are slow, so this trains for two epochs."""
    script = TRACING.format(job=job).replace("epochs=100", "epochs=2")
    printed = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, check=True)
    return json.loads(printed.stdout.splitlines()[-1])


@pytest.mark.parametrize("name", JOBS)
def test_a_job_takes_no_more_than_it_did(link, folder, name):
    counts, limits = on_the_board(link, JOBS[name]), dict(zip(KINDS, LIMITS[name], strict=False))
    if "calls" in limits:
        counts |= on_the_computer(folder, JOBS[name])
    assert all(limit * 0.8 <= counts[kind] <= limit for kind, limit in limits.items()), str(counts)
