"""All that a generated package imports. `api` has the names that it uses."""

from opgen.runtime.meta import Meta

__all__ = ["Meta"]
