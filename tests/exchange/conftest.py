import random

import numpy as np
import pytest

from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.importing import read_model


class Board:
    """A virtual board with compiled kernels, which takes and gives files in the test's folder."""

    def __init__(self, link, folder):
        self.link, self.folder = link, folder
        link.exec("import chipfit as cf\nfrom array import array")

    def put(self, x):
        """Makes the samples `rows`, each flat."""
        self.link.exec("x = rows = None")
        self.link.put("x", np.asarray(x, np.float32).tobytes())
        self.link.exec(
            f"with open('x', 'rb') as file: x, n = array('f', file.read()), {np.size(x[0])}\n"
            "rows = [x[at : at + n] for at in range(0, len(x), n)]"
        )

    def make(self, source):
        """The file of the `model` that this code makes."""
        self.link.exec(source + "\nmodel.save('made.cfit')")
        (path := self.folder / "made.cfit").write_bytes(self.link.get("made.cfit"))
        return path

    def answers(self, path, x, method="scores"):
        """What the model in a file answers for each sample. Signals are channel-major, as in ONNX."""
        self.link.put("model.cfit", path.read_bytes())
        self.link.exec("model = cf.load('model.cfit')")
        self.put(x.transpose(0, 2, 1) if self.link.eval("model.is_signal") else x)
        self.link.exec(
            "n = model.input_shape[0]\n"
            "if model.is_signal: rows = [[x[at : at + n] for at in range(0, len(x), n)] for x in rows]"
        )
        convert = "" if method == "classify" else "list"
        return np.array(self.link.eval(f"[{convert}(model.{method}(x)) for x in rows]"))

    def flat_answers(self, path, x, method="scores"):
        """Likewise, for samples that are passed flat in the order that they have."""
        self.link.put("model.cfit", path.read_bytes())
        self.put(x)
        self.link.exec("model = cf.load('model.cfit')")
        return np.array(self.link.eval(f"[list(model.{method}(x)) for x in rows]"))


@pytest.fixture(scope="session")
def _exchange_link():
    with open_board(BoardOptions()) as link:
        yield link


@pytest.fixture
def board(_exchange_link, tmp_path):
    return Board(_exchange_link, tmp_path)


@pytest.fixture
def imported(tmp_path):
    """The model that an ONNX model, or the bytes of a .tflite file, give, and its .cfit file."""

    def imported(file, **options):
        is_tflite = isinstance(file, bytes)
        path = tmp_path / ("in.tflite" if is_tflite else "in.onnx")
        path.write_bytes(file if is_tflite else file.SerializeToString())
        model = read_model(path, **options)
        model.save(tmp_path / "imported.cfit")
        return model, tmp_path / "imported.cfit"

    return imported


@pytest.fixture
def refusal(imported):
    """The message with which a file is refused."""

    def refusal(file, **options):
        with pytest.raises(ChipfitError, match=r"^Cannot import \S+in\.\w+: [^\n]+$") as caught:
            imported(file, **options)
        return str(caught.value).partition(": ")[2]

    return refusal


@pytest.fixture
def damage(tmp_path):
    """Of so many copies of a file, each cut short or with a bit flipped, how many are refused in one line."""

    def damage(whole, suffix, count):
        path, chance, refused = tmp_path / f"net.{suffix}", random.Random(0), 0
        for _ in range(count):
            at = chance.randrange(len(whole))
            flipped = [bytes([whole[at] ^ 1 << bit]) + whole[at + 1 :] for bit in range(8)]
            path.write_bytes(whole[:at] + chance.choice([b"", *flipped]))
            try:
                read_model(path).save(tmp_path / "net.cfit")
            except ChipfitError as error:
                assert "\n" not in str(error)
                refused += 1
        return refused

    return damage
