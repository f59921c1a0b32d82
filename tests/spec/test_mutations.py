"""However a spec is damaged, it loads or is diagnosed at a place in the file."""

import random
import re

import pytest

from opgen import SpecError, load
from opgen.spec.schema import torch_schema
from tests.support.commands import REPOSITORY
from tests.support.specs import OWN_KERNEL, write

TOKEN = re.compile(r"\w+|\s+|.")
JUNK = [*"()[]{},:-*&!?#\"'\\=.@<>|~\n\0é", "->", "[]", "{}", "None", "1e999", "-1", ""]


def mutate(text, generator):
    lines = text.splitlines(keepends=True)
    one, other = (generator.randrange(len(lines)) for _ in range(2))
    match generator.randrange(6):
        case 0:
            del lines[one]
        case 1:
            lines.insert(one, lines[other])
        case 2:
            value = generator.choice([lines[other].partition(":")[2], " []\n", " {}\n"])
            lines[one] = f"{lines[one].partition(':')[0]}:{value}"
        case _:
            tokens = TOKEN.findall(lines[one])
            choices = generator.choice([JUNK, TOKEN.findall(text)])
            tokens[generator.randrange(len(tokens))] = generator.choice(choices)
            lines[one] = "".join(tokens)
    return "".join(lines)


@pytest.mark.parametrize(
    "text",
    [OWN_KERNEL, (REPOSITORY / "ops.yaml").read_text(encoding="utf-8")],
    ids=["own", "standard"],
)
def test_a_mutated_spec_never_gives_a_traceback(tmp_path, text):
    generator = random.Random(0)
    refused = 0
    for _ in range(500):
        mutated = mutate(text, generator)
        try:
            registry = load(write(tmp_path, mutated.encode()))
        except SpecError as error:
            refused += 1
            last = mutated.count("\n") + 2
            assert error.diagnostics, mutated
            assert all(1 <= each.span.line <= last for each in error.diagnostics), error
        else:
            for name, info in registry.items():
                assert torch_schema(registry.op(name)).startswith(info.name)
    assert 100 < refused < 490
