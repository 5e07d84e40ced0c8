"""`chipfit doctor`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chipfit_host.cli.options import Json, RealPort
from chipfit_host.cli.output import note, write_output
from chipfit_host.cli.overwriting import FileKind, Force, check_output
from chipfit_host.errors import ChipfitError

if TYPE_CHECKING:
    from chipfit_host.device.doctor import Finding
    from chipfit_host.device.profiles import Profile

_COLOURS = {"ok": "green", "warning": "yellow"}


def doctor(
    port: RealPort = "auto",
    profile: Annotated[
        str | None, typer.Option("--board", metavar="PROFILE", help="Expect this board's heap and PSRAM.")
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", dir_okay=False, help="Run the benchmarks too, and write a report to pass on."
        ),
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Check the port, the firmware, the board's memory and clock, and the installed package."""
    from chipfit_host.device.doctor import examine
    from chipfit_host.device.profiles import load_profile

    check_output(report, FileKind("a report of chipfit's", _is_report), (), force)
    findings, board = [], None if profile is None else load_profile(profile)
    for finding in examine(port, board):
        findings.append(finding)
        if not as_json and finding.status != "failed":
            status = typer.style(f"{finding.status:8}", fg=_COLOURS[finding.status])
            typer.echo(f"{status} {finding.check:9} {finding.found}")
            if finding.remedy:
                typer.echo(f"{'':18} {finding.remedy}")
    failure = next((finding for finding in findings if finding.status == "failed"), None)
    if report:
        _write_report(report, findings, None if failure else port, board)
    if as_json:
        print(json.dumps({"ok": failure is None, "checks": [asdict(finding) for finding in findings]}))
    if failure:
        remedy = f". {failure.remedy}" if failure.remedy else ""
        raise ChipfitError(f"{failure.check}: {failure.found}{remedy}")


def _is_report(path: Path) -> bool:
    from chipfit_host.bench.report import HEADING

    with path.open("rb") as file:
        return file.readline(100).strip() == HEADING.encode()


def _write_report(path: Path, findings: "list[Finding]", port: str | None, board: "Profile | None") -> None:
    """With no port, it has only the checks. After Ctrl-C it has what was measured until then."""
    from chipfit_host.bench.report import Report

    report = Report(findings)
    try:
        if port:
            report.measure(port, board, note)
    finally:
        write_output(path, report.text().encode())
        note(f"Wrote {path}." + " Its last lines say what could not be measured." * (not report.is_complete))
