"""An op's native kernels: the variants that suit a call, and what compiles each."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from opgen.dtypes import DTYPES
from opgen.runtime.call import Call
from opgen.runtime.gemm.problem import Problem, Unit, View, describe
from opgen.runtime.meta import Meta
from opgen.runtime.padding import unaligned_factors

if TYPE_CHECKING:
    from opgen.runtime.native import Compilation
    from opgen.space import Space, Variant

# The package's folder of tuning files.
TUNING = "tuning"
# In a tuned variant: the bytes that it needs of every address. No parameter has this name.
ALIGNED_TO = "aligned to"


class Route(NamedTuple):
    """Which back end takes a call, and how it is compiled."""

    device: str
    # As in `Compilation`.
    target: str | None = None
    tf32: bool = False
    # Changes each compilation before it is built, as by adding a sanitizer's flags.
    adjust: Callable[[Compilation], Compilation] | None = None
    # Of the GPU, whose name tells which tuning entries hold.
    ordinal: int = 0


class Choice(NamedTuple):
    """One variant, made ready for one call."""

    variant: Variant
    compilation: Compilation
    workspace: int
    # The tensors of which it takes copies with rows of whole 16-byte vectors.
    padded: tuple[str, ...] = ()


class Backend:
    """The stub `<device>/<stub>` of a user's kernel, or of a fused cast."""

    is_builtin = False

    def __init__(
        self,
        stub: str,
        function: str,
        *,
        space: Mapping[str, Any] | None = None,
        include_dirs: Sequence[str] = (),
        flags: Sequence[str] = (),
        architectures: tuple[int | None, int | None] = (None, None),
        torch_headers: bool = False,
    ) -> None:
        """`stub` and `include_dirs` are paths in the package."""
        self.stub, self.function, self._space = stub, function, space
        self.device = stub.partition("/")[0]
        self.include_dirs, self.flags = tuple(include_dirs), tuple(flags)
        self.architectures, self.torch_headers = architectures, torch_headers
        self._functions: dict[Compilation, Any] = {}

    @cached_property
    def space(self) -> Space | None:
        """The space that the spec declares."""
        from opgen.space import Space

        return Space.from_data(self._space) if self._space else None

    @property
    def has_variants(self) -> bool:
        return self._space is not None

    def variants(
        self, call: Call, route: Route, out: Meta | None = None
    ) -> Iterator[Variant]:
        """Those to try, in order: the tuned ones, and then the `candidates`.

        `out` is one that was given. The stub may yet refuse a variant, for the call's
        addresses or strides.
        """
        candidates = self.candidates(call, route, out)
        if not (self.has_variants and (call.op.folder / TUNING).is_dir()):
            return candidates
        from opgen.runtime.tuning.packaged import tuned_variants

        tuned = tuned_variants(self, call, route, out)
        return chain((v for v in tuned if self.suits(call, route, v, out)), candidates)

    def candidates(
        self, call: Call, route: Route, out: Meta | None = None
    ) -> Iterator[Variant]:
        """Those that suit the call, the default first."""
        self._check_architecture(route)
        return self._declared(call) if self.has_variants else iter([{}])

    def suits(
        self, call: Call, route: Route, variant: Variant, out: Meta | None = None
    ) -> bool:
        """Whether a tuned variant is among the `candidates`."""
        own = parameters_of(variant)
        return bool(self.space and own in self.space and self.accepts(call, own))

    def accepts(self, call: Call, variant: Variant) -> bool:
        """Whether a variant of the declared space passes its `require` lines."""
        test = call.inference.accepts.get(self.device)
        return test is None or test(*self._values(variant))

    def _declared(self, call: Call) -> Iterator[Variant]:
        return (each for each in self.space or () if self.accepts(call, each))

    def _values(self, variant: Variant) -> list[Any]:
        parameters = self.space.parameters if self.space else {}
        return [
            DTYPES[str(variant[name])] if each.is_dtype else variant[name]
            for name, each in parameters.items()
        ]

    def runs_on(self, route: Route) -> bool:
        """Whether its range of architectures has the route's target."""
        if not (route.target and route.target.startswith("sm_")):
            return True
        least, most = self.architectures
        found = int(route.target[3:].rstrip("af"))
        return (least or 0) <= found <= (most or found)

    def _check_architecture(self, route: Route) -> None:
        if not self.runs_on(route):
            least, most = self.architectures
            wanted = f"sm_{least or 0} to {f'sm_{most}' if most else 'the newest'}"
            found = str(route.target).rstrip("af")
            raise ValueError(f"its kernel is for {wanted}, but the GPU is {found}")

    def choose(
        self, call: Call, route: Route, variant: Variant, out: Meta | None = None
    ) -> Choice:
        choice = self._choose(call, route, parameters_of(variant), out)
        compilation = choice.compilation
        if ALIGNED_TO in variant:
            flag = f"-DOPGEN_TUNED_ALIGNMENT={int(variant[ALIGNED_TO])}"
            compilation = replace(compilation, flags=(*compilation.flags, flag))
        if route.adjust:
            compilation = route.adjust(compilation)
        return choice._replace(variant=variant, compilation=compilation)

    def _choose(
        self, call: Call, route: Route, variant: Variant, out: Meta | None
    ) -> Choice:
        key = [hex(self.space.encode(variant))] if self.space else []
        size = call.inference.workspace.get(self.device)
        workspace = size(*self._values(variant)) if size else 0
        if workspace < 0:
            raise ValueError(f"its workspace would have {workspace} bytes")
        return Choice(variant, self._compilation(call, route, key), workspace)

    def _compilation(
        self, call: Call, route: Route, last: Sequence[str], unit: Unit | None = None
    ) -> Compilation:
        from opgen.runtime.native import EMULATE, Compilation

        arguments = ", ".join([*call.inference.template, *last])
        headers = [*([unit.header] if unit else []), "opgen/ffi.h"]
        lines = [f'#include "{self.stub}"', *(f"#include <{h}>" for h in headers)]
        lines.append(
            f"OPGEN_EXPORT({self.function}{f'<{arguments}>' * bool(arguments)})"
        )
        flags = (*(unit.flags if unit else ()), *self.flags)
        if self.device == "cuda" and route.target == EMULATE:
            flags = tuple(each for each in flags if each.startswith(("-D", "-U")))
        elif self.device == "cuda" and self.is_builtin:
            # A fused multiply-add would give other bits than the CPU does.
            flags = ("--fmad=false", *flags)
        folder = call.op.folder
        return Compilation(
            f"{Path(self.stub).stem}<{arguments.replace('opgen::', '')}>",
            self.device,
            "\n".join(lines) + "\n",
            (folder, *(folder / each for each in self.include_dirs)),
            flags,
            route.target,
            cutlass=bool(unit and unit.cutlass),
            torch_headers=self.torch_headers,
            builtin=bool(unit and unit.cutlass),
        )

    def load(self, call: Call, compilation: Compilation) -> Callable[..., Any]:
        """Compiles on first need."""
        from opgen.runtime import native
        from opgen.runtime.faults import pointing_at_sources
        from opgen.runtime.native import prebuilt

        if compilation not in self._functions:
            with pointing_at_sources(call.op):
                loaded = native.load(compilation, call.op.folder / prebuilt.FOLDER)
            self._functions[compilation] = loaded
        function: Callable[..., Any] = self._functions[compilation]
        return function


class FusedCast(Backend):
    is_builtin = True


class Gemm(Backend):
    is_builtin = True
    has_variants = True

    @cached_property
    def core(self) -> Any:
        """The module of `opgen.runtime.gemm` that knows this device's variants."""
        return import_module(f"opgen.runtime.gemm.{self.device}")

    def problem(self, call: Call, route: Route, out: Meta | None = None) -> Problem:
        product = call.inference.product
        assert product
        written = [call.metas[p.name] for p in call.op.parameters if p.mutated]
        into = [call.metas[each.into] for each in call.op.results if each.into]
        result = next(filter(None, [out, *written, *into, *call.outputs.values()]))
        assert isinstance(result, Meta)
        a, b = (
            _view(meta).transposed() if transposed else _view(meta)
            for meta, transposed in zip(product[:2], product.transposed, strict=True)
        )
        return describe(
            a,
            b,
            _view(result),
            [_view(each) for each in product.operands if each],
            scaled=product.scaled,
            tf32=route.tf32
            and self.device == "cuda"
            and a.dtype == b.dtype == "float32",
            target=route.target,
        )

    def candidates(
        self, call: Call, route: Route, out: Meta | None = None
    ) -> Iterator[Variant]:
        self._check_architecture(route)
        allowed = [*self._declared(call)] or self.core.default_space(route.target)
        found = [*self.core.candidates(self.problem(call, route, out), allowed)]
        if self.device == "cpu" and unaligned_factors(call):
            found += [{**each, "pad": "needed"} for each in found]
        return iter(found)

    def suits(
        self, call: Call, route: Route, variant: Variant, out: Meta | None = None
    ) -> bool:
        return parameters_of(variant) in self.candidates(call, route, out)

    def _choose(
        self, call: Call, route: Route, variant: Variant, out: Meta | None
    ) -> Choice:
        problem, product = self.problem(call, route, out), call.inference.product
        assert product
        unit = self.core.unit(problem, variant)
        if self.device == "cpu":
            padded = unaligned_factors(call) if "pad" in variant else ()
        else:
            names = dict(zip("ab", product.names, strict=True))
            padded = tuple(names.get(r, r) for r in self.core.padded(problem, variant))
        compilation = self._compilation(call, route, [unit.tile], unit)
        return Choice(variant, compilation, unit.workspace, padded)


def parameters_of(variant: Variant) -> Variant:
    """Without what the tuner has added."""
    return {name: value for name, value in variant.items() if name != ALIGNED_TO}


def _view(meta: Meta) -> View:
    return View(meta.dtype, meta.shape, meta.storage_strides)
