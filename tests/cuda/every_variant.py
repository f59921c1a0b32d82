"""`make variants`: each default GEMM tile compiles with no spill, and launches."""

import re

import pytest

from opgen.runtime.kernels import Route
from opgen.runtime.native import compiler_log
from tests.support.gemm_variants import cases
from tests.support.phantoms import Phantom, Phantoms
from tests.support.recorder import Recording, recorded
from tests.support.sass import disassemble

CASES = [(target, case) for target in ("sm_80", "sm_90a") for case in cases(target)]
# The first GPUs that multiply 8-bit floats by `mma.sync`.
CASES += [("sm_89", case) for case in cases("sm_89") if "float8" in case.dtype]


@pytest.mark.parametrize(("target", "case"), CASES, ids=str)
def test_a_default_variant_compiles_to_the_instructions_it_is_for(ops, target, case):
    units = []

    def adjust(compilation):
        units.append(recorded(compilation))
        return units[-1]

    recording, route = Recording(), Route("cuda", target, adjust=adjust)
    case.run(ops, Phantoms(), route, case.arguments(Phantom, 512, 768, 1024))
    assert {*re.findall(r"(\d+) bytes spill", compiler_log(units[0]))} == {"0"}
    code = " ".join(disassemble(units[0])[recording.launches[-1].kernel])
    wanted = {"simt": r"FFMA|IMAD", "mma": r"\b[HIQ]MMA", "wgmma": r"\b[HIQ]GMMA"}
    assert re.search(wanted[case.variant["kernel"]], code)
