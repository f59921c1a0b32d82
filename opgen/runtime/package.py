"""A generated package as a whole. It loads each op's module only when that is used."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from opgen.diagnostics import suggest

if TYPE_CHECKING:
    from opgen.runtime.op import Op


class Package:
    def __init__(self, name: str, homes: Mapping[str, str]) -> None:
        """`homes` has the module of each public name."""
        self.name, self.homes = name, homes

    def load(self, name: str) -> Any:
        """The package's `__getattr__`."""
        if name not in self.homes:
            hint = f"; {near}" if (near := suggest(name, self.homes)) else ""
            raise AttributeError(
                f"module {self.name!r} has no attribute {name!r}{hint}"
            )
        value = getattr(import_module(f"{self.name}.{self.homes[name]}"), name)
        setattr(sys.modules[self.name], name, value)
        return value

    def names(self) -> list[str]:
        """The package's `__dir__`."""
        return sorted({*vars(sys.modules[self.name]), *self.homes})

    def ops(self) -> Iterator[Op]:
        """Every op, each overload and in-place form included."""
        modules = dict.fromkeys(self.homes.values())
        return (op for module in modules for op in self._ops_in(module))

    def _ops_in(self, module: str) -> tuple[Op, ...]:
        return getattr(import_module(f"{self.name}.{module}"), "_OPS", ())

    def overloads(self, name: str) -> list[Op]:
        """The ops behind a function of the package, or the one named `name.overload`."""
        base = name.partition(".")[0]
        home = self.homes.get(base) or self.homes.get(f"{base}_")
        ops = self._ops_in(home) if home else ()
        found = [op for op in ops if name in (op.name, op.name.partition(".")[0])]
        if not found:
            hint = f"; {near}" if (near := suggest(base, self.homes)) else ""
            raise LookupError(f"{self.name} has no op {name!r}{hint}")
        return found

    def op(self, name: str) -> Op:
        """The op with exactly this name."""
        for op in self.overloads(name):
            if op.name == name:
                return op
        names = ", ".join(each.name for each in self.overloads(name))
        raise LookupError(f"{name!r} has overloads, so name one of {names}")

    def infer_meta(
        self, op: str | Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        from opgen.runtime.arrays import as_result
        from opgen.runtime.overloads import Overloads

        ops = self.overloads(op if isinstance(op, str) else op.__name__)
        chosen = ops[0] if len(ops) == 1 else Overloads(*ops).resolve(args, kwargs)
        outputs = chosen.bind(*args, **kwargs).outputs
        shown = (each for each in chosen.results if not each.intermediate)
        return as_result([outputs.get(each.name) for each in shown])

    def register_torch(self) -> None:
        registration = import_module("opgen.runtime.torch.registration")
        for op in self.ops():
            registration.register(op)


def package_of(module: Any) -> Package:
    """The `Package` of an imported generated package."""
    package: Package = module._PACKAGE
    return package
