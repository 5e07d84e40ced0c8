"""`chipfit build`."""

from pathlib import Path
from typing import Annotated

import typer

from chipfit_host.cli.options import InferenceOnly, Json, training_left_out
from chipfit_host.cli.output import report
from chipfit_host.plural import counted


def build(
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="The folder to write.")],
    profile: Annotated[
        str | None,
        typer.Option(
            "--board", metavar="PROFILE", help="Hold only this board's kernels, not the unix port's too."
        ),
    ] = None,
    inference_only: InferenceOnly = False,
    vectors: Annotated[
        bool, typer.Option("--vectors", help="Use the S3's vector unit, without the check that deploy makes.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write the package as a few files, for `mpremote mip install` or for freezing into firmware."""
    from chipfit_host.build.bundle import write_bundle
    from chipfit_host.build.package import build_package, frozen_sources
    from chipfit_host.device.profiles import format_size, load_profile
    from chipfit_host.targets import S3, unix_target

    architectures = [load_profile(profile).architecture] if profile else [S3.name, unix_target().name]
    inference_only = training_left_out(inference_only)
    files = build_package(inference_only=inference_only, architectures=architectures, vectors=vectors)
    index = write_bundle(out, files, frozen_sources(inference_only=inference_only, vectors=vectors))
    size = sum(map(len, files.values()))
    text = f"Wrote {counted(len(files), 'file')}, {format_size(size)}. Install them with:\n"
    report(as_json, f"{text}  mpremote mip install {index}", files=sorted(files), bytes=size)
