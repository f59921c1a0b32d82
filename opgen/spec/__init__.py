"""YAML to frozen `Op` values that know where they were written."""

from opgen.spec.files import read

__all__ = ["read"]
