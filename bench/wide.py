"""Times the op catalogue beside PyTorch and the machine's limits, and prints the worst ratio first.

A measurement is named FAMILY/CASE/SCALE/LAYOUT/PASS, as in "norm/layer norm/large/strided/backward". The backward
pass is timed with the forward pass that it needs. Each side runs in a process of its own, which is stopped while it
is the other's turn. The programs are models/NAME, files/NAME and commands/NAME, each beside its own peers.
"""

import argparse
import json
import os
import random
import re
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import Any

from wide_chart import chart
from wide_report import Measurement, Report

SCALES, SKEWS = ("tiny", "typical", "large"), ("tall", "wide", "uneven")
LAYOUTS, PASSES = ("dense", "strided"), ("forward", "backward")

# How much data is taken to stay in the caches, out of reach of the memory's limit.
CACHED_BYTES = 32 << 20

# How much longer a measurement takes the second time.
LONGER = 16

IN_MEMORY = Path("/dev/shm")

AVX2 = {
    "WEFT_CPU_ISA": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


class Refused(Exception):
    """A side could not do what it was asked, or its results were wrong."""


class Side:
    """A process that runs only while it answers, so that its idle threads cannot spin on the other's time."""

    def __init__(self, *command: str | Path) -> None:
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.about = self.reply()

    def reply(self) -> Any:
        assert self.process.stdout
        if not (line := self.process.stdout.readline()):
            sys.exit(f"{self.process.args!r} has ended")
        self.process.send_signal(signal.SIGSTOP)
        reply = json.loads(line)
        if "error" in reply:
            raise Refused(reply["error"])
        return reply["value"]

    def ask(self, **request: Any) -> Any:
        print(json.dumps(request), file=self.process.stdin, flush=True)
        self.process.send_signal(signal.SIGCONT)
        return self.reply()

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


def announce(name: str, args: argparse.Namespace) -> None:
    print(name, file=sys.stderr, flush=True)
    if args.step:
        sys.stdin.readline()


class Run:
    def __init__(self, args: argparse.Namespace, report: Report, weft: Side, pytorch: Side) -> None:
        self.args, self.report, self.weft, self.pytorch = args, report, weft, pytorch
        self.limits: list[float] = []

    def chosen(self, family: str, case: str) -> list[tuple[str, str]]:
        """Returns each scale, with a layout and pass, that is asked for."""
        scales = SKEWS if self.args.skewed else SCALES
        ways = [(scale, f"{layout}/{way}") for scale, layout, way in product(scales, LAYOUTS, PASSES)]
        return [way for way in ways if self.args.only.search("/".join([family, case, *way]))]

    def cases(self) -> Iterator[tuple[str, str]]:
        for family, cases in self.weft.about["families"].items():
            if any(self.chosen(family, case) for case in cases):
                timed = self.pytorch.ask(load=[family])
                for row in {case.split(": ")[0] for case in cases} - {case.split(": ")[0] for case in timed}:
                    self.report.faults.append(f"{family}/{row}: the row has no timed case")
                yield from ((family, case) for case in timed if self.chosen(family, case))

    def time_case(self, family: str, case: str) -> None:
        drawn: dict[str, Any] = {}
        for scale, way in self.chosen(family, case):
            name = f"{family}/{case}/{scale}/{way}"
            try:
                if scale not in drawn:
                    drawn[scale] = self.pytorch.ask(draw=[case, scale, self.args.seed])
                if setting := drawn[scale]["settings"].get(way):
                    self.report.measurements.append(self.measure(name, drawn[scale]["shapes"], setting))
            except Refused as fault:
                self.report.faults.append(f"{name}: {fault}")

    def measure(self, name: str, shapes: str, setting: dict[str, Any]) -> Measurement:
        self.weft.ask(open=setting)
        instructions = self.weft.ask(profile=True)
        if not instructions and not setting["dense"]:
            raise Refused("weft makes a view where PyTorch copies")
        multiplies = any(re.match("MatMul|Linear|Attention|Conv", op) for op in instructions)
        operations, size = self.pytorch.ask(open=[setting, multiplies])
        weft, pytorch = self.medians(self.args.period)
        if weft > pytorch:  # A short timing can be off by half, so a loss is timed again, and that result stands.
            weft, pytorch = self.medians(LONGER * self.args.period)
        least = max(operations / self.limits[0], size / self.limits[1] if size > CACHED_BYTES else 0)
        return Measurement(name, shapes, weft, {"PyTorch": pytorch}, least / weft, instructions)

    def medians(self, period: float) -> tuple[float, float]:
        rounds = [(self.weft.ask(time=period), self.pytorch.ask(time=[period])) for _ in range(self.args.rounds)]
        weft, pytorch = map(statistics.median, zip(*rounds, strict=True))
        return weft, pytorch

    def time_catalogue(self) -> None:
        last = ""
        for family, case in list(self.cases()):
            announce(f"{family}/{case}", self.args)
            if family != last:  # A machine's speed drifts.
                self.limits, last = self.weft.ask(limits=True), family
            self.time_case(family, case)


def time_programs(args: argparse.Namespace, report: Report, folder: str) -> None:
    from wide_programs import programs  # It takes seconds to import.

    for name, measure in programs(args, Path(folder)).items():
        if args.only.search(name):
            announce(name, args)
            try:
                report.programs.append(measure())
            except (ValueError, subprocess.CalledProcessError) as fault:
                report.faults.append(f"{name}: {fault} {getattr(fault, 'stderr', None) or ''}")


def time_all(args: argparse.Namespace) -> Report:
    os.environ.update(AVX2 if args.isa else {})
    with tempfile.TemporaryDirectory(dir=IN_MEMORY if IN_MEMORY.is_dir() else None) as folder:
        with (
            closing(Side(args.weft.with_name("timer"))) as weft,
            closing(Side(sys.executable, Path(__file__).with_name("wide_pytorch.py"), folder)) as pytorch,
        ):
            report = Report(f"{weft.about['machine']}, {pytorch.about}, seed {args.seed}")
            if args.section != "programs":
                Run(args, report, weft, pytorch).time_catalogue()
        if args.section != "catalogue":
            time_programs(args, report, folder)
    if not report.measurements + report.programs:
        report.faults.append(f"nothing was timed: the names must match {args.only.pattern!r}")
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--weft", type=Path, required=True, help="the weft command, with the timer beside it")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for exported models")
    parser.add_argument("--seed", type=int, default=random.randrange(10_000), help="of the sizes and values")
    parser.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="time the names that match")
    parser.add_argument("--section", choices=["catalogue", "programs", "all"], default="catalogue")
    parser.add_argument("--skewed", action="store_true", help="draw very long and very short axes together")
    parser.add_argument("--isa", choices=["avx2"], help="hold both sides to an instruction set")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--period", type=float, default=0.002, help="seconds for each side in each round")
    parser.add_argument("--step", action="store_true", help="wait for a line of input before each case")
    parser.add_argument("--json", type=Path, metavar="FILE", help="store the measurements")
    parser.add_argument("--load", type=Path, metavar="FILE", help="report stored measurements, and time nothing")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the catalogue's ratios as an SVG")
    args = parser.parse_args()
    report = Report.load(args.load) if args.load else time_all(args)
    if args.json:
        report.save(args.json)
    if args.chart:
        args.chart.write_text(chart(report.ratios_by(0)))
    print(report.text())
    sys.exit(bool(report.faults))


if __name__ == "__main__":
    main()
