"""The built-in CUDA GEMM's variants: which suit a problem, and the C++ that each is."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from opgen import dtypes
from opgen.runtime.gemm import cuda_ck
from opgen.runtime.gemm.cuda_arrangement import Arrangement, arrange
from opgen.runtime.gemm.cuda_cost import simt_cycles, tensor_core_cycles
from opgen.runtime.gemm.cuda_gpus import Gpu, gpu_of
from opgen.runtime.gemm.cuda_tiles import Tile, Widths, objection
from opgen.runtime.gemm.cuda_variants import PADS, ROLES, check, tile_of
from opgen.runtime.gemm.problem import Matrix, Problem, Unit
from opgen.space import Space, Value, Variant

# tile_m, tile_n and cluster_m. The last of each kernel are for a skinny M.
_DEFAULT_TILES = {
    "wgmma": [(128, 256, 2), (128, 128, 2), (64, 128, 1), (64, 64, 1), (64, 32, 1)],
    "mma": [(128, 256, 1), (128, 128, 1), (64, 128, 1), (64, 64, 1), (16, 64, 1)],
    "simt": [(128, 128, 1), (64, 64, 1), (16, 32, 1), (4, 16, 1)],
}
_LARGEST_SIZE = 1 << 30
# No sum of this many products of bytes overflows, so `mma.sync` never saturates.
_LONGEST_INTEGER_SUM = 1 << 15


@cache
def default_space(target: str | None) -> Space:
    float16 = dtypes.DTYPES["float16"]
    kernels = dict.fromkeys([gpu_of(target).best_kernel(float16, float16), "simt"])
    return Space.of(
        {"kernel": kernel, "tile_m": m, "tile_n": n, "cluster_m": cluster, "pad": pad}
        for kernel in kernels
        for m, n, cluster in _DEFAULT_TILES[kernel]
        for pad in (PADS[:1] if kernel == "simt" else PADS)
    )


def candidates(problem: Problem, space: Iterable[Variant]) -> Iterator[Variant]:
    """The variants that suit the problem, best guess first. The last takes any call.

    A tensor-core tile is followed by its form with `pad=all`, which takes misaligned
    pointers too. The default space stands in where `space` has nothing that suits.
    """
    defaults = default_space(problem.target)
    ranked = _ranked(problem, space) or _ranked(problem, defaults)
    if ranked[-1].tile.kernel != "simt":
        ranked += [c for c in _ranked(problem, defaults) if c.tile.kernel == "simt"]
    return (choice.variant for choice in ranked)


def refusal(problem: Problem, variant: Variant) -> str | None:
    return _Choice.of(problem, variant).refusal()


def padded(problem: Problem, variant: Variant) -> tuple[str, ...]:
    """Which of "a", "b" and "out" the variant copies when the pointers are aligned."""
    choice = _Choice.of(problem, variant)
    if choice.tile.kernel == "simt":
        return ()
    return tuple(each.name for each in choice.arrangement.copied("needed"))


def unit(problem: Problem, variant: Variant) -> Unit:
    choice = _Choice.of(problem, variant)
    tile = choice.tile
    arguments: list[object] = [tile.tile_m, tile.tile_n, tile.tile_k]
    if tile.kernel == "simt":
        return Unit("opgen/cuda/gemm.h", _template("SimtTile", arguments))
    if tile.kernel == "mma":
        arguments += [tile.warps_m, tile.warps_n, tile.warps_k]
    else:
        schedule = f"opgen::cuda::Schedule::{tile.schedule}"
        arguments += [tile.cluster_m, tile.cluster_n, schedule]
    seen = choice.arrangement
    arguments += [tile.stages, tile.swizzle, seen.cpp]
    return Unit(
        f"opgen/cuda/gemm/{tile.kernel}.h",
        _template(f"{tile.kernel.title()}Tile", arguments),
        cutlass=True,
        workspace=seen.workspace(choice.pad),
    )


def adapt(space: Space, target: str | None, dtype: str = "float16") -> Space:
    """The kernels that a user's space stands for on `target`, for showing.

    `dtype` serves where the space names none. Raises `SpaceError` if none can work.
    """
    gpu = gpu_of(target)
    kept: dict[tuple[Value, ...], Variant] = {}
    pruned = Counter(space.pruned)
    kernels: dict[str, None] = {}
    for declared, count in cuda_ck.distinct(space):
        variant = _checked(declared, gpu, dtype)
        a, b = (dtypes.DTYPES[str(variant.get(f"dtype_{r}", dtype))] for r in "ab")
        out = dtypes.DTYPES[str(variant.get("dtype_out", a.name))]
        best, widths = gpu.best_kernel(a, b), Widths.of(a, b, out)
        tile = tile_of(variant, best, widths, gpu)
        kernels[tile.kernel] = None
        reason = _unavailable(tile.kernel, best, gpu) or objection(tile, widths, gpu)
        is_new = (
            not reason and kept.setdefault((*variant.values(),), variant) is variant
        )
        pruned[reason or "differs from another only in what was dropped"] += (
            count - is_new
        )
    adapted = Space.of(kept.values(), +pruned)
    dropped = (note for k in kernels for note in cuda_ck.notes(space.params, k))
    adapted.notes = (*space.notes, *dict.fromkeys(dropped))
    return adapted


class _Choice(NamedTuple):
    """A variant, as it turns out for one problem."""

    problem: Problem
    variant: Variant
    tile: Tile
    widths: Widths
    gpu: Gpu

    @classmethod
    def of(cls, problem: Problem, variant: Variant) -> "_Choice":
        gpu = gpu_of(problem.target)
        variant = _checked(variant, gpu, problem.a.dtype.name)
        widths = Widths.of(problem.a.dtype, problem.b.dtype, problem.out.dtype)
        best = "simt" if _needs_simt(problem) else _best_kernel(problem, gpu)
        return cls(problem, variant, tile_of(variant, best, widths, gpu), widths, gpu)

    @property
    def pad(self) -> str:
        return str(self.variant.get("pad", "needed"))

    @property
    def arrangement(self) -> Arrangement:
        return arrange(self.problem, self.tile)

    def refusal(self) -> str | None:
        problem, tile = self.problem, self.tile
        for role, matrix in zip(
            ROLES, (problem.a, problem.b, problem.out), strict=True
        ):
            for kind, found in ("dtype", [matrix.dtype.name]), (
                "layout",
                _layouts(matrix),
            ):
                wanted = self.variant.get(f"{kind}_{role}")
                if wanted and wanted not in found:
                    return f"is only for calls whose {kind}_{role} is {wanted}"
        if tile.kernel == "simt":
            return objection(tile, self.widths, self.gpu)
        return (
            _needs_simt(problem)
            or _unavailable(tile.kernel, _best_kernel(problem, self.gpu), self.gpu)
            or objection(tile, self.widths, self.gpu)
            or self._data_refusal()
        )

    def _data_refusal(self) -> str | None:
        seen = self.arrangement
        is_integer = not self.problem.a.dtype.is_float
        if self.tile.kernel == "mma" and is_integer and seen.k > _LONGEST_INTEGER_SUM:
            return f"mma might saturate an integer sum of over {_LONGEST_INTEGER_SUM:,}"
        if self.pad == "none" and (unfit := seen.copied("needed")):
            return f"{unfit[0].name} is not in aligned 16-byte vectors, and pad is none"
        return None

    def cycles(self) -> float:
        problem, tile, rest = self.problem, self.tile, (self.widths, self.gpu)
        if tile.kernel == "simt":
            return simt_cycles(problem, tile, *rest)
        return tensor_core_cycles(problem, tile, self.arrangement, *rest)


def _ranked(problem: Problem, space: Iterable[Variant]) -> list[_Choice]:
    """One choice for each tile that suits, with the least padding that it allows."""
    best: dict[Tile, _Choice] = {}
    choices = (_Choice.of(problem, variant) for variant, _ in cuda_ck.distinct(space))
    for choice in sorted(choices, key=lambda each: PADS.index(each.pad)):
        if choice.tile not in best and choice.refusal() is None:
            best[choice.tile] = choice
    ranked = []
    for choice in sorted(best.values(), key=_Choice.cycles):
        ranked.append(choice)
        if choice.tile.kernel != "simt" and choice.pad != "all":
            ranked.append(choice._replace(variant={**choice.variant, "pad": "all"}))
    return ranked


def _checked(variant: Variant, gpu: Gpu, dtype: str) -> Variant:
    if cuda_ck.is_ck(variant):
        variant = cuda_ck.translate(variant, gpu, dtype)
    for name, value in variant.items():
        check(name, value)
    return variant


def _best_kernel(problem: Problem, gpu: Gpu) -> str:
    return gpu.best_kernel(problem.a.dtype, problem.b.dtype)


def _needs_simt(problem: Problem) -> str | None:
    if problem.scaled:
        return "only the simt kernel applies block scales"
    if problem.a.dtype.name == "float32" and not problem.tf32:
        return "tensor cores take float32 only as tf32, which was not asked for"
    if problem.out.dtype.itemsize > 4:
        return "only the simt kernel writes 64-bit outputs"
    if problem.k == 0 or max(problem.m, problem.n, problem.k) > _LARGEST_SIZE:
        return "tensor-core kernels need m, n and k from 1 to 2^30"
    return None


def _unavailable(kernel: str, best: str, gpu: Gpu) -> str | None:
    """Why a kernel cannot run where `best` is the fastest that can."""
    if kernel == "wgmma" and gpu.target != "sm_90a":
        return f"the wgmma kernel needs sm_90a, and the target is {gpu.target}"
    if kernel != "simt" and best == "simt":
        return f"{gpu.target} has no tensor-core kernel for these dtypes"
    return None


def _layouts(matrix: Matrix) -> list[str]:
    dense = {"row": matrix.column_stride, "column": matrix.row_stride}
    return [layout for layout, stride in dense.items() if stride in (0, 1)]


def _template(name: str, arguments: Iterable[object]) -> str:
    return f"opgen::cuda::{name}<{', '.join(map(str, arguments))}>"
