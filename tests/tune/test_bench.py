from functools import partial

import pytest

import opgen
from opgen.runtime.tuning.calls import Layout
from opgen.trial.sandbox import SETUP_SECONDS, sandbox
from opgen.trial.staging import stage
from opgen.trial.subject import Request
from opgen.tune.bench import Bench
from tests.support.tuning import LINEAR


class Counting(Bench):
    """By its clock a padded copy takes 2, and a whole call 10."""

    def _clock(self, action, restore):
        return 10 if action() is None else 2


@pytest.fixture
def bench(tmp_path):
    (tmp_path / "ops.yaml").write_text(LINEAR)
    site = stage(opgen.load(tmp_path / "ops.yaml"), "generated", tmp_path)["product"]

    def make(k):
        shapes = {"x": (4, k), "weight": (8, k)}
        tensors = {name: Layout.of("float32", each) for name, each in shapes.items()}
        return sandbox(partial(Counting, site, Request("product", tensors, {}, "cpu")))

    return make


@pytest.mark.parametrize(("k", "padded"), [(8, [()]), (7, [(), ("x", "weight")])])
def test_only_an_unaligned_gemm_is_also_tried_padded(bench, tmp_path, k, padded):
    with bench(k) as box:
        survey = box.run(SETUP_SECONDS, Bench.survey, tmp_path)
    assert [each.padded for each in survey.candidates.values()] == padded
    assert survey.call.padding_free == {"x": False, "weight": True}


def test_the_copy_of_an_operand_that_is_stored_padded_is_not_counted(bench):
    with bench(7) as box:
        box.run(SETUP_SECONDS, Bench.prepare, None)
        names = "tile_m=6", "tile_m=6,pad=needed"
        assert [box.run(SETUP_SECONDS, Bench.turn, each) for each in names] == [10, 8]
