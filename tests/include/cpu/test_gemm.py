"""The core by itself, on the processors and tiles that a call here would not reach."""

import platform
import shutil
from pathlib import Path

import pytest

from opgen.runtime.native.targets import host_extensions
from tests.support.programs import ARM, Program

SOURCE = Path(__file__).with_name("gemm.cc")

FLOAT32 = "float, float, absent, float"
FLOAT64 = "double, double, absent, double"
FLOAT16 = "float16, float16, absent, float16"
BFLOAT16 = "bfloat16, bfloat16, absent, bfloat16"
FLOAT8 = "float8_e4m3fn, float8_e5m2, absent, float"
INT8 = "int8_t, int8_t, absent, int32_t"
UINT8 = "uint8_t, int8_t, absent, int32_t"
INT4 = "bfloat16, int4_x2, float16, float"


def assert_agrees(*products, rounds=180, **options):
    calls = "".join(f"check<{product}>({rounds});" for product in products)
    program = Program(SOURCE, f"int main() {{ {calls} }}", **options)
    assert program() == f"{rounds} rounds agree\n".encode() * len(products)


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setenv("OPGEN_NUM_THREADS", "3")


def test_each_engine_is_right_and_stays_in_bounds():
    assert_agrees(FLOAT32, FLOAT64, BFLOAT16, FLOAT8, INT8, UINT8, INT4, rounds=360)


def test_tiles_at_the_ends_of_the_legal_range_are_right():
    assert_agrees(
        f"{FLOAT16}, GemmTile<2, 1024, 100>",
        f"{INT8}, GemmTile<12, 8, 1>",
        f"{INT4}, GemmTile<8, 24, 1>",
    )


def test_the_core_has_no_undefined_behaviour():
    flags = ("-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
    assert_agrees(f"{INT4}, GemmTile<4, 64, 1>", rounds=90, flags=flags)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 host")
@pytest.mark.parametrize(
    ("target", "extension", "products"),
    [
        ("x86-64", "sse2", [FLOAT32, INT8]),
        ("x86-64-v3", "avx2", [FLOAT16, INT8, INT4]),
        ("alderlake", "avxvnni", [INT8]),
        ("x86-64-v4", "avx512bw", [FLOAT8]),
    ],
)
def test_older_processors_get_the_same_results(target, extension, products):
    if extension not in host_extensions():
        pytest.skip(f"needs {extension}")
    assert_agrees(*products, target=target)


def test_arm_gets_the_same_results():
    flags = ("-march=armv8.2-a+dotprod",)
    assert_agrees(FLOAT16, FLOAT64, INT8, rounds=30, target=ARM, flags=flags)


@pytest.mark.skipif(not shutil.which("clang++"), reason="needs clang++")
def test_clang_compiles_the_core(monkeypatch):
    monkeypatch.setenv("CXX", "clang++")
    assert_agrees(BFLOAT16, INT4)
