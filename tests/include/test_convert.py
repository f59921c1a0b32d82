"""The conversion header against the oracle: every narrow value, and every boundary."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from opgen.dtypes import DTYPES
from tests.support import casts
from tests.support.programs import Program

# Every dtype decodes to one of these, and is cast from there.
VALUE_TYPES = ("float32", "float64", "int32", "int64", "uint64")
PACK = 64


@pytest.fixture(scope="module")
def program():
    cases = "".join(
        f'  if (dtype == "{name}") run<{dtype.cpp}>(source, input);\n'
        for name, dtype in DTYPES.items()
    )
    text = (
        "const std::string& source, const std::string& dtype, const std::string& input"
    )
    source = Path(__file__).with_name("convert.cc")
    # Vectorising every cast is slow, and left to `make sweep`, which names a target.
    target = os.environ.get("CAST_TEST_TARGET")
    flags = () if target else ("-O1",)
    return Program(source, f"void run({text}) {{\n{cases}}}\n", flags, target)


def value_type(name):
    if DTYPES[name].is_float:
        return "float32"
    return "bool" if name == "bool" else "int32"


@cache
def narrow_values(source):
    """Every value of every format of 16 bits or fewer that decodes to `source`."""
    with np.errstate(invalid="ignore"):
        found = [
            casts.every_value(name).astype(source).view(np.uint32)
            for name in casts.NARROW
            if value_type(name) == source
        ]
    return (
        np.unique(np.concatenate(found)).view(source) if found else np.zeros(0, source)
    )


def whole_packs(values):
    return np.resize(values, -(-len(values) // PACK) * PACK)


@pytest.mark.parametrize("name", casts.NARROW)
def test_every_code_decodes_to_its_exact_value(program, name):
    elements = whole_packs(casts.every_value(name))
    values = np.frombuffer(
        program("decode", name, data=elements.tobytes()), value_type(name)
    )
    with np.errstate(invalid="ignore"):
        casts.assert_same_bits(values, elements.astype(values.dtype), elements)


@pytest.mark.parametrize("name", ["int4", "float4_e2m1fn"])
def test_a_packed_byte_decodes_low_half_first(program, name):
    units = np.arange(256, dtype=np.uint8)
    written = program("decode", f"{name}_x2", data=units.tobytes())
    expected = casts.unpack(units, name).astype(value_type(name))
    casts.assert_same_bits(np.frombuffer(written, expected.dtype), expected)


def test_any_byte_but_zero_is_true(program):
    written = program("decode", "bool", data=bytes(range(256)))
    assert written == bytes([0] + 255 * [1])


@pytest.mark.parametrize("target", casts.UNPACKED)
@pytest.mark.parametrize("source", VALUE_TYPES)
def test_a_cast_matches_the_oracle_in_every_mode(program, source, target):
    inputs = [
        narrow_values(source),
        casts.boundaries(source, target),
        casts.random_values(source, 4096),
    ]
    values = whole_packs(np.concatenate(inputs))
    random = casts.random_values("uint32", len(values), seed=1)
    written = program(source, target, data=values.tobytes() + random.tobytes())

    cases = [(mode, "saturate") for mode in casts.MODES]
    if DTYPES[target].has_nan:
        cases += [(mode, "nonfinite") for mode in casts.MODES]
    if not DTYPES[target].is_float and not DTYPES[source].is_float:
        cases.append(("auto", "wrap"))
    cases.append(("auto", "auto"))
    results = np.frombuffer(written, casts.numpy_dtype(target)).reshape(-1, len(values))
    bracket = casts.Bracket(values, target)
    for (mode, overflow), result in zip(cases, results, strict=True):
        expected = bracket.cast(mode, overflow, random)
        casts.assert_same_bits(result, expected, values, f"{mode}, {overflow}")
