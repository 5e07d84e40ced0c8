"""An editor completes and checks `import chipfit as cf`."""

import json
import re
import subprocess
import sys

import jedi
import pytest

import chipfit as cf
from chipfit_host.build import completion
from chipfit_host.build.sources import SOURCES

PUBLIC = completion.public_names()
RIGHT = """
import chipfit as cf

train, test = cf.load("iris.cfit").split(0.2, seed=42)
model = cf.MLP([4, 16, 8, 3])
cf.Trainer(model, cf.Adam(1e-3)).fit(train, val=test, epochs=100)
name: str | None = model.classify([5.1, 3.5, 1.4, 0.2])
model.classes = ["a", "b", "c"]
sefr, window = cf.SEFR(4, 3), cf.Window(3, 64)
sefr.learn((1, 2, 3, 4), "a")
if window.push((0.1, 0.2, 9.8)):
    print(cf.CNN1D(3, 64, 2).scores(window)[0], cf.backend(), cf.TRAINING_ENABLED)
"""
WRONG = [
    "cf.MLPP([4])",
    "cf.MLP([4]).predcit([1])",
    "cf.MLP([4]).predict(1)",
    "cf.MLP([4], activaton='relu')",
    "cf.SEFR('4', 3)",
    "cf.SEFR(4, 3).lern([1], 0)",
    "cf.Trainer(cf.MLP([4, 2]), cf.Adam()).fit('iris.cfit')",
    "cf.CNN1D(3, 64, 2).window().psuh(1)",
    "model.save(3)",
]


def test_the_table_and_the_stub_are_up_to_date():
    assert completion.STUB.read_text() == completion.stub_text(), (
        "run python -m chipfit_host.build.completion"
    )
    assert all(callable(getattr(cf, name)) for name in PUBLIC)
    for kind in re.findall(r"=(\w+)", cf.TABLE):
        assert getattr(cf.class_of(kind), "kind", "dataset") == (
            "network" if kind in ("mlp", "cnn", "gru", "lstm") else kind
        )


def test_pyright_accepts_right_programs_and_finds_each_mistake(tmp_path):
    (tmp_path / "user.py").write_text(RIGHT + "\n".join(WRONG))
    (tmp_path / "pyrightconfig.json").write_text(json.dumps({"extraPaths": [str(SOURCES.parent)]}))
    command = [sys.executable, "-m", "pyright", "--outputjson", "--project", tmp_path]
    found = json.loads(subprocess.run(command, capture_output=True, text=True).stdout)["generalDiagnostics"]
    lines = (RIGHT + "\n".join(WRONG)).splitlines()
    assert sorted({lines[one["range"]["start"]["line"]] for one in found}) == sorted(WRONG)


def script(text):
    project = jedi.Project(SOURCES.parent, added_sys_path=[str(SOURCES.parent)])
    return jedi.Script(
        "import chipfit as cf\n" + text, project=project, environment=jedi.InterpreterEnvironment()
    )


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("cf.", PUBLIC),
        ("cf.MLP([4, 3]).", ["predict", "classify", "save", "add_class", "layers"]),
        ("cf.SEFR(4, 3).", ["learn", "train", "predict"]),
        ("cf.CNN1D(3, 64, 2).window().", ["push", "feed"]),
    ],
)
def test_jedi_offers_the_names(text, wanted):
    assert set(wanted) <= {offer.name for offer in script(text).complete()}


def test_jedi_shows_the_signature_that_is_in_the_source():
    (signature,) = script("cf.MLP(").get_signatures()
    assert [parameter.name for parameter in signature.params][:3] == ["sizes", "activation", "standardize"]
