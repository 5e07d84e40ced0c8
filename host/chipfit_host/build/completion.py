"""Writes the stub that tells editors where the package's names are. Their signatures stay in the sources."""

import re

import chipfit
from chipfit_host.build.sources import SOURCES

STUB = SOURCES / "public.pyi"
_HEADER = "# Written by `python -m chipfit_host.build.completion`. No board sees it.\n# isort: off\n"


def public_names() -> list[str]:
    return re.findall(r" (\w+)(?=.* :)", chipfit.TABLE)


def stub_text() -> str:
    homes = {name: chipfit.home_of(name) for name in public_names()}
    return _HEADER + "".join(f"from chipfit.{home} import {name} as {name}\n" for name, home in homes.items())


if __name__ == "__main__":
    STUB.write_bytes(stub_text().encode())
