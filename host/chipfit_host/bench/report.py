"""`chipfit doctor --report`: a board's checks, and its times beside their estimates, as text to pass on."""

import getpass
import platform
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import chipfit
from chipfit.model import Model
from chipfit.searching.cost import CLOCK_MHZ, CYCLES_AN_INSTRUCTION, WAIT_US_A_BYTE, Cost
from chipfit_host.bench import budgets, programs, timing
from chipfit_host.bench.cache import LINE_BYTES
from chipfit_host.bench.int8_networks import NETWORKS
from chipfit_host.bench.jobs import CALLS, JOBS, measure_jobs
from chipfit_host.bench.own_model import measure_model
from chipfit_host.bench.tables import Row, table
from chipfit_host.device import deploy
from chipfit_host.device.doctor import Finding
from chipfit_host.device.firmware import identify
from chipfit_host.device.link.link import Link
from chipfit_host.device.onboard import workloads
from chipfit_host.device.profiles import Profile
from chipfit_host.errors import ChipfitError

HEADING = "chipfit board report"
_TIMES = ["Microseconds", "measured", "estimate", "measured / estimate", "estimated from"]
_OTHERS = ["Memory and ratios", "measured", "budget", ""]
_LEGEND = (
    f"Estimates take {CYCLES_AN_INSTRUCTION} cycles an instruction. One from a budget of instructions counts "
    "no wait for flash,\nand for PSRAM only where there is a budget of misses too."
)
# URLs, paths, ports and MAC addresses.
_PERSONAL = re.compile(
    r"\w+://\S+|(?<![\w)])(?:[A-Za-z]:|~)?[/\\][^\s`]+|\bid:\S+|\bCOM\d+|(?:[0-9A-Fa-f]{2}[:-]){5}[0-9A-Fa-f]{2}"
)


class Report:
    """It holds what has been found so far, so that a board that crashes still gives one."""

    def __init__(self, findings: list[Finding]) -> None:
        self._findings = findings
        self._setting = ""
        self._times: list[Row] = []
        self._others: list[Row] = []
        self._troubles: list[str] = []

    def text(self) -> str:
        computer = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
        parts = [f"{HEADING}\nchipfit {chipfit.__version__}, {computer}"]
        parts.append("\n".join(map(_line_of, self._findings)))
        parts += [f"{self._setting}\n{table([_TIMES, *self._times])}\n{_LEGEND}"] * bool(self._times)
        parts += [table([_OTHERS, *self._others])] * bool(self._others)
        return "\n\n".join(filter(None, [*parts, "\n".join(self._troubles)])) + "\n"

    @property
    def is_complete(self) -> bool:
        return not self._troubles

    def measure(self, port: str, profile: Profile | None, note: Callable[[str], None]) -> None:
        """A benchmark that fails is noted, and the next gets a new connection."""
        with Link(port) as link:
            self._installed, facts = deploy.installed(link), link.call("probe.hardware")
            is_octal = profile.is_octal if profile else "Octal" in identify(link).machine
        self._psram = "none" if not facts["psram"] else "octal" if is_octal else "quad"
        self._mhz = (facts["clock_hz"] or 0) // 1_000_000 or CLOCK_MHZ
        psram = "no" if self._psram == "none" else self._psram
        self._setting = f"The estimates are for an ESP32-S3 at {self._mhz} MHz with {psram} PSRAM."
        for title, benchmark in self._benchmarks(note):
            note(f"Measuring: {title}")
            self._troubles.append(f"Interrupted while measuring {title}.")
            try:
                with Link(port) as link:
                    benchmark(link)
                self._troubles.pop()
            except ChipfitError as error:
                self._troubles[-1] = f"Could not measure {title}: {anonymous(str(error))}"

    def _benchmarks(self, note: Callable[[str], None]) -> Iterator[tuple[str, Callable[[Link], None]]]:
        # Python kernels would take hours over the larger ones.
        is_compiled, trains = self._installed.backend != "python", self._installed.training
        for name in budgets.WORKLOADS[: None if is_compiled else 1] * trains:
            yield name, lambda link, name=name: self._time_workload(link, name)
        if is_compiled:
            yield "an int8 ResNet", self._time_resnet
        if is_compiled and trains:
            yield "whole jobs and calls", lambda link: self._time_jobs(link, note)

    def _time_workload(self, link: Link, name: str) -> None:
        times, budget = timing.board_times(link, [name])[name] or {}, budgets.BUDGETS[name]
        with programs.run_by(lambda *_: 0):
            self._add_prediction(name, times.get("predict_us"), workloads.network(name))
        estimate = self._us_of(budget["vector_step" if self._installed.vectors else "xtensa_step"])
        estimate += budget.get("cache_misses", 0) * LINE_BYTES * WAIT_US_A_BYTE[self._psram]
        self._add_time(f"{name}: a step of training", times.get("step_us"), estimate, "a budget")

    def _time_resnet(self, link: Link) -> None:
        with tempfile.TemporaryDirectory() as folder, programs.run_by(lambda *_: 0):
            model = NETWORKS["resnet"]()[0]
            model.save(str(path := Path(folder, "resnet.cfit")))
            try:
                measured = measure_model(link, path)["predict_us"]
            except ChipfitError as error:
                if "does not fit" not in str(error):
                    raise
                measured = None
            self._add_prediction("int8 ResNet", measured, model)

    def _time_jobs(self, link: Link, note: Callable[[str], None]) -> None:
        # The search for the widest network takes minutes, and wears the flash.
        titles = [case.title for case in JOBS + CALLS if case.unit != "units"]
        results = measure_jobs(link, titles, note)
        for title, one in (results["jobs"] | results["calls"]).items():
            if one["unit"] == "us":
                self._add_time(title, one["value"], self._us_of(one["budget"]), "a budget")
            else:
                unit = one["unit"] + " at least" * one["at_least"]
                self._others.append([title, _figure(one["value"]), one["budget"], unit])

    def _add_prediction(self, name: str, measured_us: float | None, model: Model) -> None:
        cost = Cost(model, vectors=self._installed.vectors)
        working_ms = cost.milliseconds("none")
        waiting_ms = cost.milliseconds(self._psram) - working_ms
        estimate_us = 1000 * (working_ms * CLOCK_MHZ / self._mhz + waiting_ms)
        self._add_time(f"{name}: a prediction", measured_us, estimate_us, "its work")

    def _add_time(self, title: str, measured: float | None, estimate: float, source: str) -> None:
        ratio = measured and f"{measured / estimate:.2f}"
        self._times.append([title, _figure(measured), _figure(estimate), ratio, source])

    def _us_of(self, instructions: float) -> float:
        return instructions * CYCLES_AN_INSTRUCTION / self._mhz


def _figure(value: float | None) -> float | str:
    """Small values keep three digits."""
    return "does not fit" if value is None else f"{value:.3g}" if value < 100 else value


def _line_of(finding: Finding) -> str:
    """What is said of a port names the computer's other devices too, with their serial numbers."""
    found = anonymous(finding.found)
    if finding.check == "port":
        found = "connected" if finding.status == "ok" else "no connection; the reason was on the screen"
    return f"{finding.status:8} {finding.check:9} {found}"


def anonymous(text: str) -> str:
    names = [platform.node()]
    with suppress(OSError, KeyError):
        names.append(getpass.getuser())
    text = _PERSONAL.sub("[hidden]", text.replace(str(Path.home()), "~"))
    for name in filter(None, names):
        text = re.sub(rf"\b{re.escape(name)}\b", "[hidden]", text)
    return text
