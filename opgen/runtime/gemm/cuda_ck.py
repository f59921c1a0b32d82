"""What a variant of a Composable Kernel config means for the CUDA GEMM."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from opgen import dtypes
from opgen.runtime.gemm.cuda_gpus import Gpu
from opgen.runtime.gemm.cuda_tiles import MOST_ACCUMULATORS, Widths
from opgen.space import Value, Variant

_RENAMED = {"datatype_a": "dtype_a", "datatype_b": "dtype_b", "datatype_c": "dtype_out"}
_LAYOUTS = {"layout_a": "layout_a", "layout_b": "layout_b", "layout_c": "layout_out"}
_WARPS = ("warp_m", "warp_n", "warp_k")
# CUTLASS prefetches one tile fewer than it has stages.
_STAGES: dict[Value, Value] = {"compv3": 3, "compv4": 2}
_Reasons = dict[tuple[str, ...], str]
_DROPPED: _Reasons = {
    ("warp_tile_m", "warp_tile_n", "warp_tile_k"): "they are AMD's matrix instruction",
    ("scheduler",): "CUTLASS orders its warps in one way",
    ("epilogue",): "a fused epilogue always stores through shared memory",
    ("pad_m", "pad_n", "pad_k"): "every tile takes sizes that it does not divide",
}
_DROPPED_BY_KERNEL: dict[str, _Reasons] = {
    "wgmma": {_WARPS: "wgmma's warp groups follow from the tile"},
    "mma": {("persistent",): "the mma kernel has one block for each tile"},
    "simt": {(*_WARPS, "pipeline", "persistent"): "the simt kernel has only a tile"},
}
_ALWAYS_DROPPED = {name for names in _DROPPED for name in names}
_OWN_NAMES = {
    *_RENAMED,
    *_WARPS,
    *("layout_c", "pipeline", "persistent"),
    *_ALWAYS_DROPPED,
}


def is_ck(names: Collection[str]) -> bool:
    return not _OWN_NAMES.isdisjoint(names)


def distinct(variants: Iterable[Variant]) -> Iterator[tuple[Variant, int]]:
    """Each variant without what is always dropped, and how many it then stands for."""
    counts = Counter(
        tuple(item for item in variant.items() if item[0] not in _ALWAYS_DROPPED)
        for variant in variants
    )
    return ((dict(items), count) for items, count in counts.items())


def notes(names: Collection[str], kernel: str) -> list[str]:
    """What a config with these parameters loses on the way to `kernel`."""
    return [
        f"dropped {', '.join(present)}: {why}"
        for group, why in (_DROPPED | _DROPPED_BY_KERNEL[kernel]).items()
        if (present := [name for name in group if name in names])
    ]


def translate(variant: Variant, gpu: Gpu, dtype: str) -> dict[str, Value]:
    """The same in the GEMM's own parameters. `dtype` serves if the config has none."""
    result = {name: v for name, v in variant.items() if name not in _OWN_NAMES}
    result |= {new: variant[old] for old, new in _RENAMED.items() if old in variant}
    for old, new in _LAYOUTS.items():
        if old in variant:
            result[new] = {"r": "row", "c": "column"}.get(
                str(variant[old]), variant[old]
            )
    a, b = (dtypes.DTYPES[str(result.get(n, dtype))] for n in ("dtype_a", "dtype_b"))
    kernel = result.setdefault("kernel", gpu.best_kernel(a, b))
    if kernel == "simt":
        return result
    if "pipeline" in variant:
        result.setdefault("stages", _STAGES.get(variant["pipeline"], "auto"))

    # An AMD block has twice the registers, so its largest tiles become several blocks.
    sets = Widths.of(a, b, a).sets
    is_single = kernel == "wgmma" and variant.get("persistent") is False
    largest = (128 if is_single else 256) * MOST_ACCUMULATORS // sets
    tile = {axis: int(result.get(f"tile_{axis}", 128)) for axis in "mn"}
    blocks = dict.fromkeys("mn", 1)
    while tile["m"] * tile["n"] > largest and min(blocks.values()) == 1:
        axis = max((axis for axis in "mn" if blocks[axis] == 1), key=tile.__getitem__)
        tile[axis], blocks[axis] = tile[axis] // 2, 2
    result |= {f"tile_{axis}": size for axis, size in tile.items()}

    if kernel == "wgmma":
        if "persistent" in variant:
            result.setdefault("schedule", "single" if is_single else "auto")
        return {f"cluster_{axis}": count for axis, count in blocks.items()} | result
    warps = {axis: int(variant.get(f"warp_{axis}", 1)) for axis in "mnk"}
    # AMD's waves are 64 threads wide, so two warps stand for one that would spill.
    if tile["m"] * tile["n"] * sets > warps["m"] * warps["n"] * 32 * MOST_ACCUMULATORS:
        warps[max("mn", key=lambda axis: tile[axis] // warps[axis])] *= 2
    return {f"warps_{axis}": count for axis, count in warps.items()} | result
