"""From a blank board to a trained model, and on to an inference-only build, with the real mpremote."""

import ast

from command_kit import IRIS, write_blobs

TRAINING = """\
data = cf.load("iris.cfit")
train, test = data.split(0.2, seed=42)
model = cf.MLP([4, 16, 8, 3])
trainer = cf.Trainer(model, cf.Adam(1e-3))
history = trainer.fit(train, val=test, epochs=100)
model.save("model.cfit")
print("=", (cf.backend(), trainer.evaluate_accuracy(test), list(model.scores([6.7, 3.0, 5.2, 2.3]))))
"""
PREDICTING = """\
import chipfit as cf
model = cf.load("model.cfit")
names = [model.classes[model.predict(x)] for x in ([5.1, 3.5, 1.4, 0.2], [6.7, 3.0, 5.2, 2.3])]
print("=", (cf.TRAINING_ENABLED, names, list(model.scores([6.7, 3.0, 5.2, 2.3]))))
"""


def answer(result):
    [line] = [line for line in result.stdout.splitlines() if line.startswith("= ")]
    return ast.literal_eval(line[2:])


def test_the_whole_journey(chipfit, mpremote, blank_port):
    def remote(*arguments, **options):
        return mpremote("connect", blank_port, *arguments, **options)

    chipfit("build", "--out", "build")
    remote("mip", "install", "build/package.json")
    chipfit("push", IRIS, "--port", blank_port)
    backend, accuracy, scores = answer(chipfit("repl", "--port", blank_port, input=TRAINING))
    assert backend == "x64"
    assert accuracy >= 0.9

    remote("reset")
    assert answer(remote("exec", PREDICTING)) == (True, ["setosa", "virginica"], scores)

    chipfit("deploy", "--port", blank_port, "--inference-only")
    assert answer(remote("exec", PREDICTING)) == (False, ["setosa", "virginica"], scores)
    assert "train" not in remote("ls", "/lib").stdout
    assert "TINY_AI_TRAINING_ENABLED" in chipfit.fails("train", IRIS, "--port", blank_port)


def test_data_reaches_the_repl_with_its_names_as_text(chipfit, tmp_path):
    names = ["it's", '"); 1/0 #\\', "geöffnet"]
    data = write_blobs(tmp_path / "it's odd.csv", names)
    lines = 'data = cf.load("it\'s odd.cfit")\nprint("=", (len(data), data.columns, data.classes))\n'
    assert answer(chipfit("repl", "--data", data, input=lines)) == (60, ["a", "b", "c"], names)


def test_each_command_that_trains_names_the_switch_on_an_inference_only_board(chipfit):
    port = chipfit.start("board", "--inference-only").stdout.readline().strip()
    chipfit("train", IRIS, "--model", "mlp", "--epochs", "1", "--out", "network.cfit")
    for command in (
        ["train", IRIS],
        ["train", IRIS, "--model", "auto"],
        ["teach"],
        ["quantize", "network.cfit", IRIS, "--out", "int8.cfit"],
        ["bench"],
        ["bench", "mlp-small"],
        ["bench", "--wide", "sefr"],
    ):
        assert "TINY_AI_TRAINING_ENABLED" in chipfit.fails(*command, "--port", port), command
