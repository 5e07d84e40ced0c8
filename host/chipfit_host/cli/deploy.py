"""`chipfit deploy`."""

from dataclasses import asdict, replace
from typing import Annotated

import typer

from chipfit_host.cli.options import InferenceOnly, Json, RealPort, training_left_out
from chipfit_host.cli.output import byte_progress, report
from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.plural import counted


def deploy(
    port: RealPort = "auto",
    inference_only: InferenceOnly = False,
    scalar: Annotated[
        bool, typer.Option("--scalar", help="Leave the S3's vector kernels off, untried.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Install or update chipfit on a board, and check its kernels there."""
    from chipfit_host.device import deploy as steps
    from chipfit_host.device.firmware import identify

    inference_only, vector_failure = training_left_out(inference_only), None
    with open_board(BoardOptions(port)) as link:
        firmware = identify(link)
        package = steps.package_for(firmware, inference_only=inference_only)
        with byte_progress("Copying chipfit") as on_progress:
            changes = steps.deploy(link, package, on_progress)
        installed = steps.self_test(link)
        if firmware.has_vector_unit and installed.location == steps.PACKAGE and not scalar:
            package = steps.package_for(firmware, inference_only=inference_only, vectors=True)
            vector_failure = steps.switch_vectors_on(link, package[steps.PACKAGE])
            installed = replace(installed, vectors=not vector_failure)
    lines = [
        f"Copied {counted(len(changes.copy), 'file')}, removed {len(changes.remove)}, "
        f"left {changes.unchanged} as they were.",
        f"{installed} passed its known-answer check on {installed.kernels}.",
    ]
    if vector_failure:
        lines.append(f"The vector kernels stay off, which costs only speed: {vector_failure}.")
    if changes.set_aside:
        lines.append(
            f"Your own files from {steps.LIB}/chipfit, which would hide it, are now in {changes.set_aside}."
        )
    if installed.location != steps.PACKAGE:
        lines.append(f"But that is the copy at {installed.location}, which hides the one in {steps.LIB}.")
    changed = {"copied": list(changes.copy), "removed": changes.remove, "unchanged": changes.unchanged}
    report(as_json, "\n".join(lines), **asdict(installed), **changed, vector_failure=vector_failure)
