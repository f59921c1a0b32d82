"""The wheels and headers with which `make gpu` runs where there is no network.

That machine brings Python 3.12, PyTorch and nvcc. Each wheel is of the version that is
installed here, and so the one that the other tests ran with.
"""

import shutil
import subprocess
import sys
import tempfile
import zipfile
from importlib.metadata import version
from pathlib import Path

FOLDER = Path(__file__).parents[2] / ".gpu-bundle"
LIMIT_BYTES = 40 << 20
PYTHON = "3.12"
WHEELS = (
    # What opgen and the tests import.
    *("apache-tvm-ffi", "black", "filelock", "jinja2", "ml_dtypes", "numpy"),
    *("platformdirs", "pyyaml", "rich", "hypothesis", "pytest", "pytest-xdist"),
    # What those do in turn.
    *("click", "execnet", "iniconfig", "markdown-it-py", "markupsafe", "mdurl"),
    *("mypy-extensions", "packaging", "pathspec", "pluggy", "pygments", "pytokens"),
    *("sortedcontainers", "typing-extensions"),
)
_PLATFORMS = [f"manylinux{each}_x86_64" for each in ("_2_28", "_2_24", "2014")]


def make() -> None:
    from opgen.runtime.native.toolchain import cutlass_include

    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, "bundle")
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        download += [
            "--only-binary=:all:",
            "--python-version",
            PYTHON,
            f"--dest={draft}",
        ]
        download += [f"--platform={each}" for each in _PLATFORMS]
        subprocess.check_call(download + [f"{n}=={version(n)}" for n in WHEELS])
        shutil.make_archive(f"{draft}/cutlass", "zip", cutlass_include())
        size = sum(each.stat().st_size for each in draft.iterdir())
        if size > LIMIT_BYTES:
            sys.exit(
                f"the bundle has {size:,} bytes, over its limit of {LIMIT_BYTES:,}"
            )
        shutil.rmtree(FOLDER, ignore_errors=True)
        shutil.copytree(draft, FOLDER)
    print(f"{FOLDER} has {size / 2**20:.1f} MiB")


def unpack(into: Path) -> dict[str, str]:
    """Gives the environment variables that find it all. It needs no pip."""
    if not sys.version.startswith(f"{PYTHON}."):
        sys.exit(f"{FOLDER} is for Python {PYTHON}: set PYTHON, or remove it")
    for wheel in FOLDER.glob("*.whl"):
        zipfile.ZipFile(wheel).extractall(into / "site")
    zipfile.ZipFile(FOLDER / "cutlass.zip").extractall(into / "cutlass/include")
    return {"PYTHONPATH": str(into / "site"), "CUTLASS_PATH": str(into / "cutlass")}


if __name__ == "__main__":
    make()
