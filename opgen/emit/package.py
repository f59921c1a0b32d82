"""What every emitter needs to know of the package as a whole."""

import re
from functools import cached_property

from opgen.emit.modules import plan_modules
from opgen.emit.sources import Sources
from opgen.registry import Registry


class Package:
    def __init__(self, registry: Registry, name: str) -> None:
        """`name` is that of the output folder."""
        self.registry, self.name = registry, name
        fallback = re.sub(r"\W|^(?=\d)|^$", "_", name, flags=re.ASCII)
        self.namespace = registry.spec.namespace or fallback
        self.cpp_namespace = f"opgen_{self.namespace}"
        self.modules = plan_modules(registry)

    @cached_property
    def sources(self) -> Sources:
        return Sources(self.registry.spec)
