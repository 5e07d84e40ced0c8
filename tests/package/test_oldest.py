"""The firmware uses nothing that MicroPython gained after 1.23, the oldest that it supports.

The list is from the history of py/ and extmod/. docs/testing.md says how to test on that version.
"""

import ast
from pathlib import Path

import pytest

import chipfit_host
from chipfit_host.build.sources import SOURCES

HOST = Path(chipfit_host.__file__).parent
NEWER_NAMES = {
    "__set_name__",
    "__all__",
    "__code__",
    "RingIO",
    "rom_ioctl",
    "_thread",
    "marshal",
    "weakref",
}


def is_too_new(node):
    match node:
        case ast.Call(func=ast.Name(id="next"), args=[_, _]):
            return True
        case ast.Call(func=ast.Attribute(attr="startswith" | "endswith"), args=[ast.Tuple(), *_]):
            return True
        case ast.Call(func=ast.Attribute(attr="endswith"), args=[_, _, *_]):
            return True
        case ast.Call(func=ast.Attribute(attr="to_bytes" | "from_bytes"), args=arguments, keywords=keywords):
            return len(arguments) < 2 or bool(keywords)
        case ast.Call(func=ast.Attribute(attr="mount", value=ast.Name(id="vfs")), args=[]):
            return True
        case ast.FunctionDef(decorator_list=[ast.Name(id="classmethod")]) if "super()" in ast.unparse(node):
            # It passes on the wrong class.
            return True
        case ast.Attribute(attr=name) | ast.Name(id=name) | ast.FunctionDef(name=name) | ast.alias(name=name):
            return name in NEWER_NAMES
    return False


def too_new(text):
    return [ast.unparse(node) for node in ast.walk(ast.parse(text)) if is_too_new(node)]


def test_nothing_that_goes_on_a_board_is_too_new():
    paths = [
        *SOURCES.parent.rglob("*.py"),
        *(HOST / "device/onboard").glob("*.py"),
        *(HOST / "build/templates").glob("*.py"),
    ]
    # Those of the virtual board run only on the newest unix port.
    found = {path.name: too_new(path.read_text("utf-8")) for path in paths if "virtual" not in path.name}
    assert {name: uses for name, uses in found.items() if uses} == {}


@pytest.mark.parametrize(
    "code", ["next(x, None)", "x.endswith(('a', 'b'))", "int.from_bytes(x)", "import weakref"]
)
def test_the_check_sees(code):
    assert too_new(code)
