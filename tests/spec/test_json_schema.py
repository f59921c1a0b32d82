import pytest
import yaml
from jsonschema import Draft7Validator

from opgen.spec.json_schema import json_schema
from tests.support.commands import REPOSITORY
from tests.support.specs import OWN_KERNEL, entry


def is_valid(text):
    return Draft7Validator(json_schema()).is_valid(yaml.load(text, yaml.CSafeLoader))


def test_it_is_a_valid_schema_that_takes_every_key():
    Draft7Validator.check_schema(json_schema())
    assert is_valid(OWN_KERNEL)
    assert is_valid((REPOSITORY / "ops.yaml").read_bytes())


@pytest.mark.parametrize("name", ["ops", "backward", "fused_ops", "sparse_ops"])
def test_it_takes_paddles_files(corpora, name):
    assert is_valid((corpora / "paddle" / f"{name}.yaml").read_bytes())


@pytest.mark.parametrize(
    "text",
    [
        entry(inpalce="(x -> out)"),
        entry(kernel="{cdua: {}}"),
        entry(kernel="{cpu: {grid: 1}}"),
        entry(kernel="{round_mode: up}"),
        entry(kernel="{cuda: {space: {parms: {}}}}"),
        "- args: ()",
    ],
)
def test_it_refuses_what_the_parser_refuses(text):
    assert not is_valid(text)
