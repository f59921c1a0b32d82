"""Each CUTLASS path, from the public op through nvcc to the recorder.

A unit takes up to a minute to compile, so the tests share five.
"""

import json
import struct

import pytest

from tests.support.phantoms import Gpu, Phantom, assert_well_mannered
from tests.support.recorder import Recording
from tests.support.sass import disassemble

M, N, K = 4096, 6144, 2048
# More than the parameters of CUTLASS's `mma.sync` kernel, which are one struct.
PARAMETER_BYTES = 512


def linear_operands(dtype="bfloat16", m=M, n=N, k=K):
    return Phantom((m, k), dtype), Phantom((n, k), dtype), Phantom((n,), dtype)


def opcodes(gpu, launch):
    code = disassemble(gpu.unit)[launch.kernel]
    return {each.partition(".")[0] for each in code}, code


def described(recording):
    """Each TMA descriptor's address, shape and strides, innermost first."""
    assert all(each.valid for each in recording.tensor_maps)
    return [(e.address, e.shape, e.strides) for e in recording.tensor_maps]


def copies(recording):
    return ["copy_matrices" in each.kernel for each in recording.launches]


def test_wgmma_reads_and_writes_the_callers_memory_by_tma(ops):
    x, weight = Phantom((M, K), "bfloat16", (K + 64, 1)), linear_operands()[1]
    out = Phantom((M, N), "bfloat16", (2 * N, 1))
    recording, gpu = Recording(), Gpu(ops)
    gpu.linear_gelu(x, weight, Phantom((N,), "bfloat16"), out=out)
    assert_well_mannered(recording)
    assert described(recording) == [
        (x.address, (K, M, 1), (2 * (K + 64), 0)),
        (weight.address, (K, N, 1), (2 * K, 0)),
        (out.address, (N, M, 1), (4 * N, 0)),
    ]
    (launch,) = recording.launches
    assert launch.cluster == (2, 1, 1) and launch.shared_memory > 48 * 1024
    assert {"HGMMA", "UTMALDG", "UTMASTG"} <= opcodes(gpu, launch)[0]


def test_batches_and_their_64_bit_strides_reach_the_descriptors(ops):
    x = Phantom((3, M, K), "bfloat16", (2**33, K, 1))
    weight = Phantom((3, N, K), "bfloat16")
    recording = Recording()
    out = Gpu(ops).linear_gelu(x, weight, Phantom((N,), "bfloat16"))
    assert described(recording) == [
        (x.address, (K, M, 3), (2 * K, 2**34)),
        (weight.address, (K, N, 3), (2 * K, 2 * N * K)),
        (out.address, (N, M, 3), (2 * N, 2 * M * N)),
    ]


def test_padding_enlarges_k_itself(ops):
    x, weight, bias = linear_operands(k=K - 3)
    recording = Recording()
    out = Gpu(ops).linear_gelu(x, weight, bias)
    assert_well_mannered(recording)
    assert copies(recording) == [True, True, False]
    addresses, shapes, _ = zip(*described(recording), strict=True)
    assert shapes == ((K, M, 1), (K, N, 1), (N, M, 1))
    assert {*addresses} & {x.address, weight.address, out.address} == {out.address}


@pytest.mark.parametrize("target", ["sm_80", "sm_90a"])
def test_cutlass_never_sees_a_misaligned_pointer(ops, target):
    _, weight, bias = linear_operands()
    x, out = Phantom((M, K), "bfloat16", offset=1), Phantom(
        (M, N), "bfloat16", offset=1
    )
    recording, gpu = Recording(), Gpu(ops, target)
    gpu.linear_gelu(x, weight, bias, out=out)
    assert_well_mannered(recording)
    assert copies(recording) == [True, False, True]
    assert all(address % 16 == 0 for address, *_ in described(recording))


def test_8_bit_floats_use_qgmma_and_a_row_major_b_is_turned_first(ops):
    a, b = Phantom((M, K), "float8_e4m3fn"), Phantom((K, N), "float8_e4m3fn")
    scales = Phantom((M, 1), "float32"), Phantom((1, N), "float32")
    recording, gpu = Recording(), Gpu(ops)
    out = gpu.scaled_gemm(a, b, *scales, out_dtype="bfloat16")
    assert_well_mannered(recording)
    assert copies(recording) == [True, False]
    of_a, of_b, of_out = described(recording)
    assert of_a == (a.address, (K, M, 1), (K, 0))
    assert of_b[0] != b.address and of_b[1:] == ((K, N, 1), (K, 0))
    assert of_out == (out.address, (N, M, 1), (2 * N, 0))
    assert "QGMMA" in opcodes(gpu, recording.launches[-1])[0]


def test_mma_gets_the_sizes_pointers_and_strides(ops):
    x, (_, weight, bias) = Phantom((M, K), "bfloat16", (K + 64, 1)), linear_operands()
    out = Phantom((M, N), "bfloat16", (2 * N + 8, 1))
    recording = Recording(sm=80, argument_sizes=[PARAMETER_BYTES])
    (gpu := Gpu(ops, "sm_80")).linear_gelu(x, weight, bias, out=out)
    assert_well_mannered(recording)
    (launch,) = recording.launches
    (parameters,) = launch.arguments
    assert struct.unpack_from("iii", parameters) == (M, N, K)
    assert struct.pack("QQ", x.address, weight.address) in parameters
    assert struct.pack("Qq", out.address, 2 * N + 8) in parameters
    assert struct.pack("q", K + 64) in parameters
    assert struct.pack("Q", bias.address) in parameters
    assert {"HMMA", "LDGSTS"} <= opcodes(gpu, launch)[0]


@pytest.mark.parametrize("tf32", [False, True])
def test_float32_runs_as_tf32_only_when_asked(ops, tf32):
    recording, gpu = Recording(sm=80), Gpu(ops, "sm_80", tf32)
    gpu.gemm(Phantom((M, K), "float32"), Phantom((K, N), "float32"))
    _, code = opcodes(gpu, recording.launches[0])
    assert any(each.startswith("HMMA") for each in code) == tf32
    assert any("TF32" in each for each in code) == tf32


def test_a_composable_kernel_config_sets_the_tile_that_is_launched(package):
    tile = {"tile_m": 64, "tile_n": 128, "tile_k": 32, "warp_m": 2, "warp_n": 2}
    tile |= {"warp_k": 1, "warp_tile_m": 32, "warp_tile_n": 32, "warp_tile_k": 8}
    traits = {"pipeline": "compv3", "scheduler": "intrawave", "epilogue": "cshuffle"}
    traits |= dict.fromkeys(["pad_m", "pad_n", "pad_k"], False)
    config = {
        section: {name: {"values": [value]} for name, value in fields.items()}
        for section, fields in [("tile_config", tile), ("trait_config", traits)]
    }
    spec = """
    - op: product
      args: (Tensor a, Tensor b)
      output: Tensor(out)
      kernel:
        compute: a @ b
        cuda:
          space: {file: config.json}
    """
    gpu = Gpu(package(spec, {"config.json": json.dumps(config)}), "sm_80")
    recording = Recording(sm=80)
    gpu.product(Phantom((M, K), "float16"), Phantom((K, N), "float16"))
    (launch,) = recording.launches
    assert launch.grid[0] * launch.grid[1] == (M // 64) * (N // 128)
    assert launch.block == (4 * 32, 1, 1)
    assert launch.shared_memory == 3 * (64 + 128) * 32 * 2
    assert "HMMA" in opcodes(gpu, launch)[0]
