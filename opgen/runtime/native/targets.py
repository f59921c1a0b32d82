"""What a binary needs of a processor, and whether this machine has it."""

import ctypes
import platform
import re
from functools import cache
from itertools import takewhile
from pathlib import Path

from opgen.files import digest_of
from opgen.runtime.native.errors import ToolchainError
from opgen.runtime.native.toolchain import Compiler, ask

# Extensions that compiled code may use. The rest serve only operating systems.
_EXTENSION_MACRO = re.compile(
    r"#define __((?:S?SSE|AVX|AMX|APX|FMA|F16C|BMI|LZCNT|POPCNT|MOVBE|GFNI|V?AES"
    r"|V?PCLMUL|SHA|ADX|XOP|TBM|PRFCHW|ARM_FEATURE)\w*?)(?:__)? 1$",
    re.MULTILINE,
)
# Where Linux names an extension otherwise than compilers do.
_LINUX_NAMES = {
    "sse3": "pni",
    "lzcnt": "abm",
    "bmi": "bmi1",
    "pclmul": "pclmulqdq",
    "sha": "shani",
    "prfchw": "3dnowprefetch",
    "dotprod": "asimddp",
    "qrdmx": "asimdrdm",
    "matmulint8": "i8mm",
    "complex": "fcma",
    "jcvt": "jscvt",
    "fp16fml": "asimdfhm",
    "fp16scalararithmetic": "fphp",
    "fp16vectorarithmetic": "asimdhp",
    "bf16scalararithmetic": "bf16",
    "bf16vectorarithmetic": "bf16",
}
_BASELINES = {"x86_64": "x86-64", "aarch64": "armv8-a"}
_MODEL_FIELDS = ("vendor_id", "cpu family", "model", "CPU implementer", "CPU part")
_COMPUTE_CAPABILITY_ATTRIBUTES = (75, 76)  # Major and minor, from cuda.h.


@cache
def _first_processor() -> dict[str, str]:
    with Path("/proc/cpuinfo").open(encoding="utf-8", errors="replace") as file:
        fields = [line.partition(":") for line in takewhile(str.strip, file)]
    return {name.strip(): value.strip() for name, _, value in fields}


def host_extensions() -> frozenset[str]:
    processor = _first_processor()
    flags = processor.get("flags") or processor.get("Features", "")
    return frozenset(flags.replace("_", "").split())


def host_processor() -> str:
    """A digest of all that `-march=native` depends on."""
    model = [_first_processor().get(field) for field in _MODEL_FIELDS]
    return digest_of(platform.machine(), model, sorted(host_extensions()))


def processor_name() -> str:
    """With its numbers, since a virtual machine may give many models one name."""
    fields = _first_processor()
    numbers = " ".join(fields[name] for name in _MODEL_FIELDS if name in fields)
    return f"{fields.get('model name') or platform.machine()} ({numbers})"


@cache
def required_extensions(compiler: Compiler, flags: tuple[str, ...]) -> frozenset[str]:
    """What code compiled with these `-m` flags may use beyond the baseline."""
    baseline = _BASELINES.get(platform.machine())
    always = _extensions(compiler, (f"-march={baseline}",) if baseline else ())
    return _extensions(compiler, flags) - always


def _extensions(compiler: Compiler, flags: tuple[str, ...]) -> frozenset[str]:
    macros = ask(*compiler.argv, *flags, "-dM", "-E", "-x", "c++", "/dev/null")
    names = (
        name.removeprefix("ARM_FEATURE").replace("_", "").lower()
        for name in _EXTENSION_MACRO.findall(macros)
    )
    return frozenset(_LINUX_NAMES.get(name, name) for name in names)


@cache
def cuda_target(device: int = 0) -> str:
    """The best target for a GPU of this machine, such as "sm_80" or "sm_90a"."""
    advice = "name a target such as sm_80 to compile without one"
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise ToolchainError(f"no CUDA driver was found: {advice}") from None
    handle, value, digits = ctypes.c_int(), ctypes.c_int(), ""
    status = driver.cuInit(0) or driver.cuDeviceGet(ctypes.byref(handle), device)
    for attribute in _COMPUTE_CAPABILITY_ATTRIBUTES:
        status = status or driver.cuDeviceGetAttribute(
            ctypes.byref(value), attribute, handle
        )
        digits += str(value.value)
    if status:
        raise ToolchainError(f"GPU {device} is not usable (error {status}): {advice}")
    return "sm_90a" if digits == "90" else f"sm_{digits}"


@cache
def gpu_name(device: int = 0) -> str:
    cuda_target(device)  # It raises if there is no such GPU.
    driver = ctypes.CDLL("libcuda.so.1")
    handle, name = ctypes.c_int(), ctypes.create_string_buffer(256)
    driver.cuDeviceGet(ctypes.byref(handle), device)
    driver.cuDeviceGetName(name, len(name), handle)
    return name.value.decode(errors="replace")


def parse_cuda_target(target: str) -> tuple[int, int, str]:
    """The major and minor version, and the suffix that ties code to one chip."""
    if not (match := re.fullmatch(r"sm_([0-9]+)([0-9])([af]?)", target)):
        raise ToolchainError(f"{target!r} is not a CUDA target such as sm_80 or sm_90a")
    return int(match[1]), int(match[2]), match[3]


def runs_on_gpu(built_for: str, gpu: str) -> bool:
    """Machine code serves later minor versions, unless it is an `a` target."""
    major, minor, suffix = parse_cuda_target(built_for)
    gpu_major, gpu_minor, _ = parse_cuda_target(gpu)
    return major == gpu_major and (
        minor == gpu_minor if suffix == "a" else minor <= gpu_minor
    )
