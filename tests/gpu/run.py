"""What `make gpu` runs. Each part ends within ten minutes, and leaves a log."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import print_table
from tests.gpu import bundle

ROOT = Path(__file__).parents[2]
LIMIT_SECONDS = 540
# Every worker holds a CUDA context, and a tensor-core compile takes 4 GB.
PYTEST = ("pytest", "-q", "--tb=short", "-p", "xdist.plugin", "--dist=worksteal")
PYTEST += ("--numprocesses=auto", "--maxprocesses=12")
# Other files may import what the bundle lacks.
ON_DEVICE = [
    str(path.relative_to(ROOT))
    for path in sorted(ROOT.glob("tests/**/test_*.py"))
    if path.parent.name != "gpu" and "support.devices" in path.read_text("utf-8")
]
PARTS = {
    "hardware": (
        *PYTEST,
        "tests/gpu/test_conversions.py",
        "tests/gpu/test_launches.py",
    ),
    "ops": (*PYTEST, "-m", "on_device", *ON_DEVICE),
    "variants": (*PYTEST, "tests/gpu/test_variants.py"),
    "sanitizers": (*PYTEST, "tests/gpu/test_sanitizers.py"),
    "cast-speed": ("benchmarks.casts_cuda",),
    "gemm-speed": ("benchmarks.gemm_cuda",),
}
_DESCRIBE_GPU = """\
import sys, torch
if not torch.cuda.is_available():
    sys.exit(f"PyTorch {torch.__version__} sees no GPU")
print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
"""


def environment(scratch: Path) -> dict[str, str]:
    """With the bundle's packages if there is a bundle, and else with those installed."""
    added = bundle.unpack(scratch) if bundle.FOLDER.is_dir() else {}
    folders = (str(ROOT), added.get("PYTHONPATH"), os.environ.get("PYTHONPATH"))
    added["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    # The machine's own plugins may not suit the bundle's pytest.
    added["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    return os.environ | added | {"OPGEN_TEST_DEVICE": "cuda"}


def run(name: str, log: Path, variables: dict[str, str]) -> tuple[str, str]:
    """The verdict on a part, and all that it printed."""
    with log.open("w") as file:
        process = subprocess.Popen(
            [sys.executable, "-u", "-m", *PARTS[name]],
            cwd=ROOT,
            env=variables,
            stdout=file,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        verdict = "FAILED" if process.wait(LIMIT_SECONDS) else "passed"
    except subprocess.TimeoutExpired:
        verdict = "OUT OF TIME"
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
    return verdict, log.read_text(errors="replace")


def report(name: str, logs: Path, variables: dict[str, str]) -> tuple[str, ...]:
    """Runs a part, shows its figures or its failure, and gives its row of the table."""
    start = time.monotonic()
    verdict, output = run(name, logs / f"{name}.log", variables)
    lines = output.strip().splitlines() or [""]
    if verdict != "passed":
        print(*lines[-20:], "", sep="\n", flush=True)
    elif PARTS[name][0] != "pytest":
        shown = (each for each in lines if not each.startswith("opgen:"))
        print(*shown, "", sep="\n", flush=True)
    return name, verdict, f"{time.monotonic() - start:.0f}", lines[-1].strip("= ")[:120]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"default: {' '.join(PARTS)}")
    parser.add_argument("--logs", type=Path, default=Path("build/gpu"))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"{min(unknown)} is none of {', '.join(PARTS)}")
    arguments.logs.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory(prefix="opgen-gpu-") as scratch:
        variables = environment(Path(scratch))
        if subprocess.call([sys.executable, "-c", _DESCRIBE_GPU], env=variables):
            return 1
        rows = [report(n, arguments.logs, variables) for n in arguments.parts or PARTS]
    print(f"The logs are in {arguments.logs}.\n")
    print_table(("Part", "Result", "Seconds", "Summary"), rows)
    return any(verdict != "passed" for _, verdict, *_ in rows)


if __name__ == "__main__":
    sys.exit(main())
