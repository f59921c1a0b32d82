import shutil
import subprocess

import ml_dtypes
import numpy as np
import pytest
import torch

import opgen
from tests.support.commands import REPOSITORY
from tests.support.devices import on

EXAMPLE = REPOSITORY / "examples/llm_ops"
RNG = np.random.default_rng(0)
everywhere = on("numpy", "torch", "emulated")


# Its namespace can be registered only once in a process.
@pytest.fixture(scope="session")
def llm(package):
    paths = [EXAMPLE / "reference.py", *EXAMPLE.glob("kernels/*")]
    files = {path.relative_to(EXAMPLE): path.read_text() for path in paths}
    return package((EXAMPLE / "ops.yaml").read_text(), files)


def normal(*shape, dtype=np.float32):
    return RNG.standard_normal(shape).astype(dtype)


def test_each_entry_is_short():
    entries = (EXAMPLE / "ops.yaml").read_text().partition("\nops:\n")[2].split("\n\n")
    assert len(entries) == 4
    assert max(len(each.splitlines()) for each in entries) <= 40


@everywhere
@pytest.mark.parametrize("x", [normal(2, 3, 600), normal(10, 3).T, normal(0, 256)])
def test_silu_and_mul(llm, device, x):
    gate, up = np.split(x.astype(np.float64), 2, axis=-1)
    out = device(llm).silu_and_mul(x)
    assert out.shape == up.shape
    np.testing.assert_allclose(out, gate / (1 + np.exp(-gate)) * up, rtol=1e-5)


@everywhere
@pytest.mark.parametrize(("start", "d"), [(0, 64), (1, 64), (0, 61)])
def test_fused_add_rms_norm_in_vectors_or_not(llm, device, start, d):
    dtype = ml_dtypes.bfloat16
    x = normal(3, 80, dtype=dtype)[:, start : start + d]
    residual, weight = normal(3, d, dtype=dtype), normal(d, dtype=dtype)
    total = (x + residual).astype(np.float64)
    device(llm).fused_add_rms_norm(x, residual, weight, 1e-6)
    np.testing.assert_array_equal(residual.astype(np.float64), total)
    normed = total / np.sqrt((total**2).mean(-1, keepdims=True) + 1e-6)
    np.testing.assert_allclose(x.astype("f8"), normed * weight.astype("f8"), rtol=2**-8)


@everywhere
@pytest.mark.parametrize("is_neox", [False, True])
def test_rotary_embedding_turns_slices_of_qkv_with_no_copy(
    llm, device, is_neox, monkeypatch
):
    monkeypatch.setenv("OPGEN_COPIES", "error")
    qkv, angles, positions = (
        normal(2, 3, 32),
        normal(9, 3),
        RNG.integers(9, size=(2, 3)),
    )
    expected = qkv.reshape(2, 3, 4, 8).copy()
    a, b = (np.s_[:3], np.s_[3:6]) if is_neox else (np.s_[0:6:2], np.s_[1:6:2])
    heads = expected[:, :, :3]
    turned = (heads[..., a] + 1j * heads[..., b]) * np.exp(1j * angles[positions, None])
    heads[..., a], heads[..., b] = turned.real, turned.imag

    cache = np.concatenate([np.cos(angles), np.sin(angles)], axis=-1)
    query, key = qkv[..., :16], qkv[..., 16:24]
    device(llm).rotary_embedding(positions, query, key, 8, cache, is_neox)
    np.testing.assert_allclose(qkv, expected.reshape(qkv.shape), atol=1e-6)


def test_every_op_passes_opcheck(llm):
    llm.register_torch()
    registered, qkv = torch.ops.llm_ops, torch.randn(3, 24)
    x = torch.randn(3, 8, requires_grad=True)
    torch.library.opcheck(registered.silu_and_mul, (x,))
    torch.library.opcheck(registered.silu_and_mul_grad, (x.detach(), torch.randn(3, 4)))
    norm = (torch.randn(3, 8), torch.randn(3, 8), torch.randn(8), 1e-6)
    torch.library.opcheck(registered.fused_add_rms_norm, norm)
    for key in qkv[:, 8:16], None:
        rotary = (torch.arange(3), qkv[:, :8], key, 4, torch.randn(5, 4), True)
        torch.library.opcheck(registered.rotary_embedding, rotary)


def test_silu_and_mul_passes_gradcheck(llm):
    x = torch.randn(2, 6, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(llm.silu_and_mul, (x,))


def test_a_plain_cpp_program_calls_a_stub(llm, tmp_path):
    shutil.copytree(llm.__path__[0], tmp_path / "generated")
    shutil.copy(EXAMPLE / "call_from_cpp.cc", tmp_path)
    command = ["g++", "-std=c++17", "-pthread", f"-I{opgen.get_include()}"]
    subprocess.run([*command, "call_from_cpp.cc"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "a.out"]) == b"7.3106 -5.3788\n"
