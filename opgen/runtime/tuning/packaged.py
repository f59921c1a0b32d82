"""The entries that a generated package carries. Each file is read once."""

import warnings
from collections.abc import Iterator
from functools import cache

from opgen.runtime.call import Call
from opgen.runtime.kernels import TUNING, Backend, Route
from opgen.runtime.meta import Meta
from opgen.runtime.native import ToolchainError
from opgen.runtime.op import Op
from opgen.runtime.tuning import entries
from opgen.runtime.tuning.encoding import encode
from opgen.runtime.tuning.lookup import Table
from opgen.runtime.tuning.scope import device_name, kernel_digest
from opgen.space import Variant


def tuned_variants(
    backend: Backend, call: Call, route: Route, out: Meta | None
) -> Iterator[Variant]:
    """The call's own winner, then those of the nearest calls. Some may not suit it."""
    try:
        table = _table(call.op, backend, device_name(route))
    except ToolchainError:
        # It is being compiled for a GPU that this machine lacks.
        return iter(())
    return table.variants(encode(call, route, out)) if table else iter(())


@cache
def _table(op: Op, backend: Backend, device: str) -> Table | None:
    path = op.folder / TUNING / entries.file_name(op.name, device)
    if not (stored := entries.read_or_warn(path)):
        return None
    kernel = kernel_digest(op.folder, backend)
    if current := [each for each in stored if each.kernel == kernel]:
        return Table(current)
    message = f"{op.name}: its kernel has changed since `opgen tune` wrote {path.name}"
    warnings.warn(f"{message}, which is ignored", entries.TuningWarning, stacklevel=2)
    return None
