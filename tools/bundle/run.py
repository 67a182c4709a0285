"""Tests and times weft on this machine's NVIDIA GPU, and writes a report.

It ends within 10 minutes, and fails unless every step passed and every result
agrees with PyTorch's. It runs the checks and then the times, unless --only names
a phase. The sanitizer needs a run to itself.
"""

import argparse
import importlib.util
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from report import JUDGED, PEER, Outcome, Result, render

HERE = Path(__file__).resolve().parent
WEFT, TIMER = str(HERE / "weft"), str(HERE / "timer")
BINDING, KERNELS = str(HERE / "cuda.test"), str(HERE / "gpu.test")

# A skip would pass, so a step must show that it ran something.
PASSED, TIMED = r"^[1-9]\d* passed, 0 failed", r'^\{"name":.*"sample"'
CLEAN = r"SUMMARY: 0 (errors|hazards)"
CUDA = {"WEFT_TEST_REQUIRE": "cuda"}
MODELS = "minilm", "resnet", "llama"

# Every name of a check starts with one of these, so together they are the whole suite.
SHARES = "[ab]|c[a-n]", "c[o-z]", "[d-l]", "m", "[n-z]"

# The seconds by which the first steps, checks that times follow, and everything must end.
FIRST_END, CHECKS_END, END = 90, 300, 570


@dataclass
class Step:
    """A command that passes if it succeeds and prints something that matches proof."""

    name: str
    command: list[str]
    proof: str = ""
    env: dict[str, str] = field(default_factory=dict)
    folder: Path = HERE

    def run(self, deadline: float) -> Outcome:
        start = time.monotonic()
        status: int | None
        with tempfile.TemporaryFile() as log:
            try:
                process = subprocess.Popen(
                    self.command,
                    cwd=self.folder,
                    env=os.environ | self.env,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
                status = process.wait(max(deadline - start, 0))
            except OSError as error:
                log.write(str(error).encode())
                status = 127
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)  # with its children
                with suppress(subprocess.TimeoutExpired):  # a hung driver can hold it
                    process.wait(2)
                status = None
            log.seek(0)
            output = log.read().decode(errors="replace")
        seconds = time.monotonic() - start
        print(f"{self.name}: status {status} after {seconds:.0f} s", flush=True)
        return Outcome(self.name, self.command, self.proof, status, seconds, output)


def together(steps: list[Step], deadline: float) -> list[Outcome]:
    with ThreadPoolExecutor(max(len(steps), 1)) as pool:
        return list(pool.map(lambda step: step.run(deadline), steps))


def in_turn(steps: dict[str, Step], deadline: float) -> dict[str, Outcome]:
    """Runs steps alone, each with an equal share of the time that is left."""
    outcomes: dict[str, Outcome] = {}
    for name, step in steps.items():
        now = time.monotonic()
        outcomes[name] = step.run(now + (deadline - now) / (len(steps) - len(outcomes)))
    return outcomes


def vulkan_env() -> dict[str, str]:
    """A container often has NVIDIA's driver, in /usr/local/nvidia, but no loaders."""
    shares = ["/usr/local/nvidia/share", "/usr/local/share", "/usr/share"]
    paths = {
        "LD_LIBRARY_PATH": [str(HERE / "lib")],
        "XDG_DATA_DIRS": shares,
        "__EGL_VENDOR_LIBRARY_DIRS": [
            f"{d}/glvnd/egl_vendor.d" for d in [*shares, "/etc"]
        ],
    }
    return {
        name: os.pathsep.join(filter(None, [os.environ.get(name), *more]))
        for name, more in paths.items()
    }


def with_cublas(env: dict[str, str]) -> dict[str, str]:
    """PyTorch installs cuBLASLt among Python's packages."""
    package = importlib.util.find_spec("nvidia")
    roots = package.submodule_search_locations if package else None
    found = (f for r in roots or [] for f in Path(r).glob("*/lib/libcublasLt.so.*"))
    path = (dict(os.environ) | env).get("LD_LIBRARY_PATH")
    folders = [path, *(str(f.parent) for f in found)]
    return env | {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders))}


def saving(folder: Path, small: bool) -> Step:
    command = [sys.executable, "models.py", str(folder), *["--small"] * small]
    return Step("saving the models", command, "^PyTorch")


def first_steps() -> list[Step]:
    """These describe the machine, and leave the tuned kernels in the drivers' caches."""
    query = "--query-gpu=name,driver_version,memory.total,clocks.max.sm"
    return [
        Step("GPUs", ["nvidia-smi", "--format=csv", query]),
        Step("devices", [WEFT, "devices"], env=with_cublas(vulkan_env())),
    ]


def start_steps() -> dict[str, Step]:
    """Each is timed from outside, so its time includes starting and ending the process."""
    envs = {"nothing compiled yet": {"CUDA_CACHE_DISABLE": "1"}, "kernels cached": {}}
    return {
        name: Step(f"first result, {name}", [TIMER], r"^\[2 4\]", env)
        for name, env in envs.items()
    }


def selftest(device: str, pattern: str) -> list[str]:
    return [WEFT, "selftest", "--device", device, "--run", pattern]


def sanitized(step: Step, tool: str) -> Step:
    folders = os.environ["PATH"] + os.pathsep + "/usr/local/cuda/bin"
    path = shutil.which("compute-sanitizer", path=folders) or "compute-sanitizer"
    # Tests make calls that must fail, and a busy machine is slow to start a program.
    flags = ["--report-api-errors=no", "--launch-timeout=120", "--error-exitcode=1"]
    command = [path, f"--tool={tool}", *flags, *step.command]
    proof = rf"{step.proof}[\s\S]*{CLEAN}"
    return replace(step, name=f"{tool} of {step.name}", command=command, proof=proof)


def sanitizer_steps(small_plan: str, checks: str, rehearse: bool) -> list[Step]:
    env = CUDA | {"WEFT_GPU_TUNED": "-cublaslt"}  # its kernels are not ours to check
    tuned = [KERNELS, "-test.v", "-test.run", "WhereAligned/mma"]
    steps = [
        Step("the cases", [TIMER, "-plan", small_plan], TIMED, env),
        Step("the tuned kernels", tuned, "--- PASS: .*/matmul_mma", env),
    ]
    for share in [checks] if checks else (f"^({s})" for s in SHARES):
        steps.append(Step(f"the suite, {share}", selftest("cuda", share), PASSED, env))
    if rehearse:  # the sanitizer needs NVIDIA's own driver
        return [replace(s, name=f"{s.name}, with no sanitizer") for s in steps]
    return [sanitized(s, tool) for tool in ("memcheck", "racecheck") for s in steps]


def check_steps(checks: str) -> list[Step]:
    cuda, vulkan = with_cublas(CUDA), vulkan_env() | {"WEFT_TEST_REQUIRE": "vulkan"}
    binding = [BINDING, "-test.v", "-test.short"]
    kernels, ran = [KERNELS, "-test.v"], "PASS: TestEachTunedKernelConforms/"
    return [
        Step("selftest on cuda", selftest("cuda", checks), PASSED, cuda),
        Step("selftest on vulkan", selftest("vulkan", checks), PASSED, vulkan),
        Step("CUDA binding", binding, "^PASS", CUDA, HERE / "backend/cuda"),
        Step("each kernel on cuda", kernels, ran + "cublaslt", cuda),
        Step("each kernel on vulkan", kernels, ran + "matmul_coop", vulkan),
    ]


def timer_steps(folder: Path, cases: list[Result], peer_device: str) -> dict[str, Step]:
    plan = write_plan(folder / "plan.json", cases, batches=7)
    common = write_plan(folder / "vulkan.json", untuned(cases), batches=7)
    peer = [sys.executable, "peer.py", "--device", peer_device, "--plan", plan]
    vulkan = [TIMER, "-device", "vulkan", "-plan", common]
    return {
        PEER: Step("timing PyTorch", peer),
        JUDGED: Step("timing cuda", [TIMER, "-plan", plan], env=with_cublas({})),
        "weft on vulkan": Step("timing vulkan", vulkan, env=vulkan_env()),
    }


def untuned(cases: list[Result]) -> list[Result]:
    """The cases that need no particular kernel of CUDA's."""
    return [case for case in cases if case.get("tuned", "-").startswith("-")]


def load_cases(pattern: str, small: bool) -> list[Result]:
    cases = []
    for row in json.loads((HERE / "cases.json").read_text()):
        shapes = row["small" if small else "shapes"]
        sizes = ", ".join("x".join(map(str, shape)) for shape in shapes)
        name = f"{row['op']} {row['dtype']} {sizes}"
        if "tuned" in row:
            name += f" with WEFT_GPU_TUNED={row['tuned']}"
        if re.search(pattern, name) or row["op"] == "copy":  # targets refer to it
            cases.append({**row, "name": name, "shapes": shapes})
    return cases


def write_plan(path: Path, cases: list[Result], batches: int) -> str:
    draw = random.Random(1)
    plan = {
        "cases": cases,
        # These sizes are prime, so that rows differ and a sample meets every column.
        "pool": [round(draw.gauss(0, 1) * 4096) / 4096 for _ in range(262147)],
        "shift": 65537,
        "samples": 2048,
        "step": 2654435761,
        "batches": batches,
        "batchSeconds": 0.02,
    }
    path.write_text(json.dumps(plan))
    return str(path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, default=Path("report"), help="the folder to write to")
    add("--only", choices=["checks", "times", "sanitizer"], help="run one phase")
    add("--checks", default="", help="keep the suite's checks that match this pattern")
    add("--cases", default="", help="keep the cases whose names match this pattern")
    add(
        "--rehearse",
        action="store_true",
        help="with no GPU: small cases, PyTorch on the CPU",
    )
    add("--patience", type=float, default=1, help="multiply every deadline by this")
    args = parser.parse_args()
    start = time.monotonic()
    cases = load_cases(args.cases, small=args.rehearse)
    if not any(re.search(args.cases, case["name"]) for case in cases):
        parser.error(f"no case matches {args.cases!r}")
    args.out.mkdir(parents=True, exist_ok=True)

    def by(seconds: float) -> float:
        return start + seconds * args.patience

    timers: dict[str, Outcome] = {}
    starts: list[Outcome] = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        machine = together(first_steps(), by(FIRST_END))
        steps, small = [], args.rehearse or args.only == "sanitizer"
        if args.only != "checks" and any(c["op"].startswith(MODELS) for c in cases):
            steps.append(saving(folder, small))
        if args.only in (None, "checks"):
            steps += check_steps(args.checks)
        checks = together(steps, by(END if args.only == "checks" else CHECKS_END))
        if args.only == "sanitizer":
            few = untuned(load_cases(args.cases, small=True))
            plan = write_plan(folder / "checks.json", few, batches=0)
            steps = sanitizer_steps(plan, args.checks, args.rehearse)
            checks += together(steps, by(END))
        elif args.only != "checks":
            starts = list(in_turn(start_steps(), by(END)).values())
            peer_device = "cpu" if args.rehearse else "cuda"
            timers = in_turn(timer_steps(folder, cases, peer_device), by(END))

    heading = f"# weft {(HERE / 'VERSION').read_text().strip()}"
    if args.rehearse:
        heading += (
            "\n\n**This is a rehearsal. None of its results or times is a GPU's.**"
        )
    text, passed = render(heading, machine, checks, cases, timers, starts)
    (args.out / "report.md").write_text(text, encoding="utf-8")
    logged = [*checks, *starts, *timers.values()]
    log = (f"$ {' '.join(o.command)}\n{o.output}" for o in logged)
    brief = re.sub(r'"sample": ?\[.*?\]', '"sample": []', "\n".join(log))
    (args.out / "log.txt").write_text(brief, encoding="utf-8")
    print(text)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
