"""The parameters of a CUDA GEMM's variant: their defaults, and which values can work.

A bad tile costs up to a minute of nvcc's time, and may even compile, so these rules
come first.
"""

from collections.abc import Iterator
from typing import NamedTuple

from opgen.dtypes import DType
from opgen.runtime.gemm.cuda_gpus import Gpu

KERNELS = ("simt", "mma", "wgmma")
SCHEDULES = ("cooperative", "pingpong", "single")
AUTO = 0

# 128 accumulators fit in a thread's registers beside the rest, and 256 spill.
MOST_ACCUMULATORS = 128
_SIMT_THREADS = 256
# A thread also holds its share of the next panels in registers, which bounds them.
_SIMT_PANEL_BYTES = 48 * 1024
# CUTLASS's barriers, and the gaps that align its buffers.
_WGMMA_OVERHEAD = 2048


class Widths(NamedTuple):
    """What a tile's rules need of the dtypes, in bytes."""

    factor: int
    accumulator: int
    out: int
    # CUTLASS sums 8-bit floats in one set of registers, and moves them to a second.
    sets: int = 1
    # What the epilogue computes in. Only a double keeps every bit of an integer sum.
    real: int = 4

    @classmethod
    def of(cls, a: DType, b: DType, out: DType) -> "Widths":
        widest = max(a.itemsize, b.itemsize)
        if a.is_float or b.is_float:
            accumulator = 8 if "float64" in (a.name, b.name) else 4
        else:
            accumulator = 4 if widest == 1 else 8
        sets = 2 if a.is_float and widest == 1 else 1
        real = 4 if a.is_float or b.is_float or out.is_float else 8
        return cls(widest, accumulator, out.itemsize, sets, real)


class Tile(NamedTuple):
    """One kernel's shape. Each kernel ignores the fields that are another's."""

    kernel: str
    tile_m: int = 128
    tile_n: int = 128
    tile_k: int = AUTO
    stages: int = AUTO
    swizzle: int = 8
    # For mma.
    warps_m: int = AUTO
    warps_n: int = AUTO
    warps_k: int = 1
    # For wgmma.
    cluster_m: int = 1
    cluster_n: int = 1
    schedule: str = "auto"

    @property
    def area(self) -> int:
        return self.tile_m * self.tile_n

    @property
    def warps(self) -> int:
        return self.warps_m * self.warps_n * self.warps_k

    def stage_bytes(self, itemsize: int) -> int:
        return (self.tile_m + self.tile_n) * self.tile_k * itemsize


def settle(tile: Tile, widths: Widths, gpu: Gpu) -> Tile:
    """Fills in what is `AUTO`, and resets what this kernel ignores."""
    m, n, k, stages, swizzle = tile[1:6]
    if tile.kernel == "simt":
        budget = min(8192 * widths.accumulator, _SIMT_PANEL_BYTES)
        deepest = _power_of_two_within(budget // ((m + n + 8) * widths.accumulator))
        return Tile("simt", m, n, k or min(deepest, 256))
    if tile.kernel == "mma":
        return _settle_mma(tile, widths, gpu)
    # A pingpong group that is full of accumulators spills in an epilogue like GELU.
    is_roomy = tile.area * widths.sets < 128 * MOST_ACCUMULATORS
    schedule = "pingpong" if is_roomy or m % 128 else "cooperative"
    tile = Tile(
        *("wgmma", m, n, k or 128 // widths.factor, stages, swizzle),
        cluster_m=tile.cluster_m,
        cluster_n=tile.cluster_n,
        schedule=schedule if tile.schedule == "auto" else tile.schedule,
    )
    room = gpu.shared_memory - _wgmma_fixed_bytes(tile, widths)
    fitting = room // tile.stage_bytes(widths.factor)
    return tile._replace(stages=stages or min(max(fitting, 2), 16))


def _settle_mma(tile: Tile, widths: Widths, gpu: Gpu) -> Tile:
    m, n, k, stages, swizzle = tile[1:6]
    is_large = tile.area >= 128 * 128
    warp_n = 64 if is_large else 32
    warp_m = 64 if is_large and widths.sets == 1 else 32
    tile = Tile(
        *(
            "mma",
            m,
            n,
            k or (64 if is_large else 128) // widths.factor,
            stages,
            swizzle,
        ),
        warps_m=tile.warps_m or max(m // warp_m, 1),
        warps_n=tile.warps_n or max(n // warp_n, 1),
        warps_k=tile.warps_k,
    )
    # Two blocks of four warps share a multiprocessor.
    room = gpu.shared_memory // (2 if tile.warps <= 4 else 1)
    fitting = room // tile.stage_bytes(widths.factor)
    return tile._replace(stages=stages or min(max(fitting, 3), 4 if is_large else 6))


def objection(tile: Tile, widths: Widths, gpu: Gpu) -> str | None:
    """The first rule that a settled tile breaks."""
    rules = {"simt": _simt_rules, "mma": _mma_rules, "wgmma": _wgmma_rules}[tile.kernel]
    return next(filter(None, rules(tile, widths, gpu)), None)


def _simt_rules(tile: Tile, widths: Widths, gpu: Gpu) -> Iterator[str | None]:
    for name in ("tile_m", "tile_n"):
        yield _among(tile, name, 4, 8, 16, 32, 64, 128)
    teams = 16 * _SIMT_THREADS // (min(tile.tile_m, 64) * min(tile.tile_n, 64))
    depths = [depth for depth in (8, 16, 32, 64, 128, 256) if depth >= teams]
    yield _among(tile, "tile_k", *depths)
    panels = (tile.tile_m + tile.tile_n + 8) * tile.tile_k * widths.accumulator
    yield _shared(panels, _SIMT_PANEL_BYTES, "the simt kernel")


def _mma_rules(tile: Tile, widths: Widths, gpu: Gpu) -> Iterator[str | None]:
    staged = tile.stages * tile.stage_bytes(widths.factor)
    yield _shared(staged, gpu.shared_memory, gpu.target)
    yield _among(tile, "tile_m", 16, 32, 64, 128, 256)
    yield _among(tile, "tile_n", 64, 128, 256)
    yield _among(tile, "tile_k", 64 // widths.factor, 128 // widths.factor)
    # CUTLASS's two-stage loop multiplies float32 as float16, and sums float8 coarsely.
    yield _among(tile, "stages", *range(2 if widths.factor == 2 else 3, 9))
    yield _among(tile, "swizzle", 1, 2, 4, 8)
    for name in ("warps_m", "warps_n"):
        yield _among(tile, name, 1, 2, 4, 8)
    yield _among(tile, "warps_k", *range(1, tile.tile_k * widths.factor // 64 + 1))
    warp_m, warp_n = tile.tile_m // tile.warps_m, tile.tile_n // tile.warps_n
    if not (16 <= warp_m <= 128 and 32 <= warp_n <= 128):
        yield "a warp's share of an mma tile must be 16 to 128 by 32 to 128"
    yield _registers(warp_m * warp_n // 32 * widths.sets)
    if tile.warps > 8:
        yield "the mma kernel has registers for 8 warps at most"
    narrower = min(tile.tile_m, tile.tile_n) * tile.tile_k * widths.factor
    if narrower < tile.warps * 32 * 16:
        yield "each thread of the mma kernel must load 16 bytes of both factors"
    if 8 * tile.tile_n < 4 * 32 * tile.warps_n * tile.warps_k:
        yield "each thread of the mma kernel must store 4 outputs of every 8 rows"


def _wgmma_rules(tile: Tile, widths: Widths, gpu: Gpu) -> Iterator[str | None]:
    staged = tile.stages * tile.stage_bytes(widths.factor)
    needed = staged + _wgmma_fixed_bytes(tile, widths)
    yield _shared(needed, gpu.shared_memory, gpu.target)
    groups = 2 if tile.schedule == "cooperative" else 1
    yield _among(tile, "tile_m", 64, 128, 192, 256)
    if tile.tile_m % (64 * groups):
        yield "the cooperative schedule needs a tile_m of 128 or 256"
    yield _among(tile, "tile_n", 32, 64, 96, 128, 192, 256)
    yield _multiple(tile, "tile_k", 32 // widths.factor)
    if tile.tile_k > 256:
        yield "TMA loads a tile_k of 256 at most"
    yield _among(tile, "stages", *range(2, 17))
    yield _among(tile, "swizzle", 1, 2, 4, 8)
    for name in ("cluster_m", "cluster_n"):
        yield _among(tile, name, 1, 2)
    accumulators = tile.area // (128 * groups) * widths.sets
    yield _registers(accumulators)
    if widths.real == 8 and accumulators == MOST_ACCUMULATORS:
        yield f"an epilogue to integers would spill beside {accumulators} accumulators"


def _wgmma_fixed_bytes(tile: Tile, widths: Widths) -> int:
    """The two subtiles of the output that are on their way out, and the overhead."""
    if tile.schedule == "cooperative":
        subtile = 128 * 32
    else:
        subtile = 64 * (64 if widths.out == 1 and tile.tile_n % 64 == 0 else 32)
    return min(2 * subtile, tile.area) * widths.out + _WGMMA_OVERHEAD


def _among(tile: Tile, name: str, *allowed: int) -> str | None:
    if getattr(tile, name) in allowed:
        return None
    return f"the {tile.kernel} kernel's {name} must be one of {list(allowed)}"


def _multiple(tile: Tile, name: str, step: int) -> str | None:
    if getattr(tile, name) % step == 0:
        return None
    return f"this {tile.kernel} tile's {name} must be a multiple of {step}"


def _shared(needed: int, limit: int, owner: str) -> str | None:
    if needed <= limit:
        return None
    return f"needs {needed:,} bytes of shared memory, and {owner}'s limit is {limit:,}"


def _registers(accumulators: int) -> str | None:
    if accumulators <= MOST_ACCUMULATORS:
        return None
    return f"{accumulators} accumulators a thread would spill; {MOST_ACCUMULATORS} fit"


def _power_of_two_within(limit: int) -> int:
    return 1 << (max(limit, 1).bit_length() - 1)
