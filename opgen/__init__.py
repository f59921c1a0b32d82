"""Declare an operator once; get typed bindings, launch stubs and kernels."""

# Every generated package and every command imports this file, so it loads nothing
# until a name is asked for. Even `typing` costs milliseconds.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from opgen.diagnostics import SpecError
    from opgen.registry import OpInfo, Registry, load
    from opgen.resources import get_include
    from opgen.spec.spaces import load_space

__version__ = "0.1.0"
__all__ = ["OpInfo", "Registry", "SpecError", "get_include", "load", "load_space"]

_HOMES = {
    "OpInfo": "opgen.registry",
    "Registry": "opgen.registry",
    "SpecError": "opgen.diagnostics",
    "get_include": "opgen.resources",
    "load": "opgen.registry",
    "load_space": "opgen.spec.spaces",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        from importlib import import_module

        if name not in _HOMES:
            raise AttributeError(f"module 'opgen' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)
