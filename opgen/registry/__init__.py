"""Every op of a spec, as info tuples that answer questions about it."""

from opgen.registry.info import OpInfo
from opgen.registry.registry import Registry, load

__all__ = ["OpInfo", "Registry", "load"]
