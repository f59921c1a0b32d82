"""Variant spaces: compile-time parameters, their legal combinations and 64-bit keys."""

from opgen.space.parameter import Parameter, SpaceError, Value, Variant
from opgen.space.space import Group, Predicate, Space

__all__ = ["Group", "Parameter", "Predicate", "Space", "SpaceError", "Value", "Variant"]
