import gc
import sys

import numpy as np
import pytest
import torch

from opgen.runtime.arrays import library_named
from opgen.runtime.kernels import Route
from opgen.runtime.meta import Meta
from opgen.runtime.package import package_of
from opgen.runtime.plans import MAX_PLANS
from opgen.runtime.tuning import packaged
from opgen.runtime.tuning.encoding import encode
from opgen.runtime.tuning.scope import device_name, kernel_digest
from opgen.tune import store
from tests.support.tuning import LINEAR, entry_of

CPU = Route("cpu")
PADDED = {"tile_m": 6, "pad": "needed"}
rng = np.random.default_rng(0)
X, WEIGHT = (rng.integers(-9, 9, (n, 7)).astype(np.float32) for n in (5, 3))


@pytest.fixture
def tuned(package):
    """A package whose one entry says to pad."""

    def make(weight=WEIGHT, **fields):
        ops = package(LINEAR)
        op = package_of(ops).op("product")
        entry = entry_of(encode(op.bind(X, weight), CPU), device=device_name(CPU))
        kernel = kernel_digest(op.folder, op.backend("cpu"))
        entry = entry._replace(kernel=kernel, variant=PADDED)._replace(**fields)
        store.save(op.folder / "tuning", entry)
        return ops

    return make


@pytest.fixture
def pitches(monkeypatch):
    """The bytes from row to row of each padded copy that is made."""
    found = []

    def watch(owner):
        original = owner.assign

        def assign(self, target, source):
            meta = self.describe(target)
            found.append(max(meta.strides) * meta.dtype.itemsize)
            original(self, target, source)

        monkeypatch.setattr(owner, "assign", assign)

    for name in "numpy", "torch":
        watch(type(library_named(name)))
    return found


@pytest.mark.parametrize("held", [np.asarray, torch.from_numpy])
@pytest.mark.parametrize(("order", "pitch"), [("C", 32), ("F", 16)])
def test_a_call_carries_out_a_decision_to_pad(tuned, pitches, held, order, pitch):
    weight = np.asarray(WEIGHT, order=order)
    ops = tuned(weight)
    for _ in range(2):
        assert ops.product(held(X), held(weight)).tolist() == (X @ weight.T).tolist()
    assert pitches == [32, pitch] * 2


@pytest.mark.parametrize(
    "fields", [{"device": "Another CPU"}, {"variant": PADDED | {"tile_m": 4}}]
)
def test_an_entry_of_another_device_or_off_the_space_is_not_used(
    tuned, pitches, fields
):
    assert tuned(**fields).product(X, WEIGHT).tolist() == (X @ WEIGHT.T).tolist()
    assert pitches == []


def test_a_repeated_call_looks_nothing_up(tuned, monkeypatch):
    ops = tuned(variant={"tile_m": 6})
    ops.product(X, WEIGHT)
    monkeypatch.delattr(packaged, "tuned_variants")
    ops.product(X, WEIGHT, alpha=2.0)
    with pytest.raises(ImportError):
        ops.product(X[:2], WEIGHT)


def test_memory_does_not_grow_with_the_number_of_shapes(tuned):
    ops = tuned(variant={"tile_m": 6})
    x, blocks = np.zeros((4 * MAX_PLANS, 7), np.float32), []
    for rows in range(1, 3 * MAX_PLANS + 1):
        ops.product(x[:rows], WEIGHT)
        if rows % MAX_PLANS == 0:
            gc.collect()
            blocks.append(sys.getallocatedblocks())
    assert blocks[2] - blocks[1] < MAX_PLANS / 2


def key_of(ops, route, dtype="float32", **keywords):
    metas = Meta.of((4, 8), dtype), Meta.of((2, 8), dtype)
    return encode(package_of(ops).op("product").bind(*metas, **keywords), route)


def test_tf32_is_in_a_key_only_where_it_takes_effect(package):
    ops, gpu = package(LINEAR), Route("cuda", "sm_80", tf32=True)
    assert key_of(ops, gpu).tf32
    assert not key_of(ops, gpu._replace(tf32=False)).tf32
    assert not key_of(ops, gpu, "float16").tf32
    assert not key_of(ops, CPU._replace(tf32=True)).tf32


def test_a_key_is_the_same_for_any_library_and_any_float_attribute(package):
    op = package_of(package(LINEAR)).op("product")
    calls = op.bind(X, WEIGHT), op.bind(*map(torch.from_numpy, (X, WEIGHT)), alpha=3.0)
    assert len({encode(each, CPU).key for each in calls}) == 1
    out = Meta((5, 3), Meta.of((), "float32").dtype, (1, 5))
    assert encode(calls[0], CPU, out).key != encode(calls[0], CPU).key


def test_on_cuda_only_tensor_core_variants_pad_an_unaligned_gemm(package):
    op, route = package_of(package(LINEAR)).op("product"), Route("cuda", "sm_80")
    call = op.bind(Meta.of((256, 1001), "float16"), Meta.of((256, 1001), "float16"))
    backend = op.backend("cuda")
    choices = [backend.choose(call, route, v) for v in backend.candidates(call, route)]
    found = {(each.variant["kernel"], each.padded) for each in choices}
    assert found == {("mma", ("x", "weight")), ("simt", ())}


def test_a_kernels_digest_follows_its_headers_and_not_its_packages_name(package):
    spec = """
        - schema: "fill(Tensor! x) -> ()"
          kernel: {param: [x], cpu: {source: fill.cc, flags: [%s]}}
        """

    def digest(header="// one\n", flag="-O2"):
        files = {"fill.cc": '#include "a/b.h"\n', "a/b.h": header}
        op = package_of(package(spec % flag, files)).op("fill")
        return kernel_digest(op.folder, op.backend("cpu"))

    assert digest() == digest()
    assert len({digest(), digest(header="// two\n"), digest(flag="-O1")}) == 3
