import pytest

from opgen.emit.widths import narrow_operand_bits
from opgen.semantics import analyse
from tests.support.specs import op


@pytest.mark.parametrize(
    ("line", "bits"),
    [
        ("relu(a - b) + 7", 16),
        ("a * b", 8),
        ("(a + b) * (a - b) * a", 8),
        ("a * a * b * b", 0),
        ("max(a, 0) ** 3", 8),
        ("max(a, 0) ** 4", 0),
        ("2 ** a", 0),
        ("a + 2147483647", 0),
        ("(a if b else 1 << 20) * 40000", 8),
        ("to(a / b, int16) * 65536", 8),
        ("(a > b) * 65536 * 65536", 0),
        ("round_up(a, 2147483600)", 0),
        ("exp(a) * a * a * b * b", 16),
        ("a / b * a * a * b * b", 16),
    ],
)
def test_the_widest_operands_for_which_32_bits_do(tmp_path, line, bits):
    entry = op(tmp_path, "(Tensor a, Tensor b)", kernel=f"{{compute: '{line}'}}")
    (target,) = analyse(entry).compute.targets
    assert narrow_operand_bits(target.value) == bits
