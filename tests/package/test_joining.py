"""The joiner of standalone modules, on a small library of its own."""

import ast

import pytest

import chipfit
from chipfit_host.build.joining import joined

LIBRARY = {
    "left": """
from math import floor
_SCALE = 2
def helper(x): return floor(x) * _SCALE
def unused(): return 0
def run(): return "the library's"
class Box:
    def helper(self, _SCALE=_SCALE): return helper(_SCALE), run()
""",
    "right": """
from math import floor
from chipfit.joined_left import Box as Box
_SCALE = 100
def helper(x): return floor(x) * _SCALE
def both(x):
    from chipfit.joined_left import helper as other
    return helper(x), other(x), [_SCALE for _SCALE in (7,)]
def broken(): return missing
""",
}


@pytest.fixture
def join(tmp_path, monkeypatch):
    for name, text in LIBRARY.items():
        (tmp_path / f"joined_{name}.py").write_text(text)
    monkeypatch.setattr(chipfit, "__path__", [*chipfit.__path__, str(tmp_path)])
    return lambda text: ast.unparse(ast.Module(joined(ast.parse(text), {"answer"}, {"run"}, str), []))


def test_equal_names_of_two_modules_keep_their_meanings(join):
    source = join(
        "from chipfit.joined_right import Box, both\nfrom chipfit import joined_left\n"
        "def run(): return 'ours'\nanswer = both(1.5), Box().helper(), joined_left.helper(4)"
    )
    exec(source, names := {"const": int})
    assert names["answer"] == ((100, 2, [7]), (4, "ours"), 8)
    assert "chipfit" not in source and "unused" not in source and source.count("import") == 1


def test_a_name_that_nothing_defines_is_refused_before_a_board_meets_it(join):
    with pytest.raises(NameError, match="missing"):
        join("from chipfit.joined_right import broken\nanswer = broken")
