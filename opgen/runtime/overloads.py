"""The entries `name.overload`, behind their one Python function."""

from collections.abc import Sequence
from typing import Any

from opgen.runtime.op import Op


def resolve(
    ops: Sequence[Op], arguments: Sequence[Any], keywords: dict[str, Any]
) -> Op:
    """The first overload that the arguments fit in number, type and dtype."""
    reasons = []
    for op in ops:
        try:
            if op.has_kernel:
                op.bind(*arguments, **keywords)
            else:
                op.signature.bind(*arguments, **keywords)
        except TypeError as error:
            reason = str(error).removeprefix(f"{op.name}: ")
            reasons.append(f"\n  {op.schema}\n    {reason}")
        else:
            return op
    name = ops[0].name.partition(".")[0]
    raise TypeError(
        f"{name}: the arguments fit none of its overloads:{''.join(reasons)}"
    )


def dispatch(
    ops: Sequence[Op], arguments: Sequence[Any], keywords: dict[str, Any]
) -> Any:
    return resolve(ops, arguments, keywords).binding(*arguments, **keywords)
