"""A rough model of a CUDA GEMM's time in cycles, to rank tiles for an untuned call.

Its constants come from the GPUs' published rates. They were not fitted to measurements.
"""

from math import ceil

from opgen.runtime.gemm.cuda_arrangement import Arrangement
from opgen.runtime.gemm.cuda_gpus import Gpu
from opgen.runtime.gemm.cuda_tiles import Tile, Widths
from opgen.runtime.gemm.problem import Problem

# From a launch to the first useful instruction. wgmma also sets up barriers and TMA.
_START = {"simt": 3000, "mma": 4000, "wgmma": 5000}
_MEMORY_LATENCY = 700
# What one multiprocessor does in a cycle.
_CACHE_BYTES, _SIMT_MULTIPLY_ADDS, _SIMT_LOADS, _OUTPUTS = 96, 96, 8, 8


def simt_cycles(problem: Problem, tile: Tile, widths: Widths, gpu: Gpu) -> float:
    tiles = (
        ceil(problem.m / tile.tile_m) * ceil(problem.n / tile.tile_n) * problem.batch
    )
    rate = _SIMT_MULTIPLY_ADDS * 4 / widths.accumulator
    each_k = tile.area / rate + (tile.tile_m + tile.tile_n) / _SIMT_LOADS
    waves = ceil(tiles / gpu.multiprocessors)
    # Blocks on one multiprocessor wait for memory at the same time.
    step = max(waves * each_k * tile.tile_k, _MEMORY_LATENCY)
    finish = waves * tile.area / _OUTPUTS
    return _START["simt"] + ceil(problem.k / tile.tile_k) * step + finish


def tensor_core_cycles(
    problem: Problem, tile: Tile, seen: Arrangement, widths: Widths, gpu: Gpu
) -> float:
    clusters_m = ceil(seen.m / (tile.tile_m * tile.cluster_m))
    clusters_n = ceil(seen.n / (tile.tile_n * tile.cluster_n))
    tiles = clusters_m * tile.cluster_m * clusters_n * tile.cluster_n * problem.batch
    waves = ceil(tiles / gpu.multiprocessors)

    # Rows past the edge are multiplied but not loaded, and a cluster shares its loads.
    rows = min(tile.tile_m, seen.m) / tile.cluster_n
    columns = min(tile.tile_n, seen.n) / tile.cluster_m
    rate = gpu.tensor_rate * 2 / widths.factor
    if tile.kernel == "mma" and gpu.capability == 90:
        rate *= 0.6
    each_k = tile.area / rate + (rows + columns) * widths.factor / _CACHE_BYTES
    products = ceil(seen.k / tile.tile_k) * tile.tile_k * each_k
    finish = tile.area / _OUTPUTS
    if tile.schedule == "pingpong":
        kernel = waves * max(products, finish) + min(products, finish)
    else:
        kernel = waves * (products + finish)

    copies = sum(
        _START["simt"] + 2 * each.padded_bytes / gpu.bandwidth
        for each in seen.copied("needed")
    )
    return _START[tile.kernel] + kernel + copies
