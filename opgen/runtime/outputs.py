"""Where a call's outputs go: into the caller's arrays, or into new ones."""

from collections.abc import Mapping
from itertools import starmap, zip_longest
from typing import Any

from opgen.runtime.arrays import Library
from opgen.runtime.call import Call, check_fit, describe
from opgen.runtime.meta import Meta
from opgen.runtime.parameters import Parameter, listed
from opgen.runtime.plans import Device

OUT = Parameter("out", "tensor")


def given_outputs(call: Call, library: Library, out: Any) -> dict[str, Any]:
    """The outputs that are the caller's own arrays. Refuses any that cannot be written."""
    op = call.op
    given = {r.name: call.arguments[r.into] for r in op.fresh_results if r.into}
    written = {r.into: call.arguments[r.into] for r in op.results if r.into}
    written |= {p.name: call.arguments[p.name] for p in op.parameters if p.mutated}
    if out is not None:
        result = next(each for each in op.results if not each.intermediate)
        needed = call.outputs[result.name]
        if result.into and out is not call.arguments[result.into]:
            raise ValueError(
                f"it writes into '{result.into}', so 'out' can only be that"
            )
        if not isinstance(needed, Meta) or result.view_of:
            raise ValueError("'out' is given, but this call makes no new tensor")
        check_fit("'out'", describe(OUT, out), needed)
        written["out"] = given[result.name] = out
    for name, value in written.items():
        for reason in filter(None, map(library.refuse_unwritable, listed(value))):
            raise ValueError(f"'{name}' is written, but {reason}")
    return given


def allocate(
    call: Call, library: Library, device: Device, given: Mapping[str, Any]
) -> dict[str, Any]:
    """The call's tensor outputs: those that are `given`, and new ones."""
    outputs = dict(given)
    for result in (each for each in call.op.fresh_results if each.name not in given):
        made = [
            library.empty(meta, device) for meta in listed(call.outputs[result.name])
        ]
        outputs[result.name] = made if result.is_list else next(iter(made), None)
    return outputs


def filled(
    call: Call, library: Library, results: dict[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    """A Python kernel's results, with those that are `given` copied into place."""
    targets = [each for arrays in given.values() for each in listed(arrays)]

    def apart(source: Any, target: Any) -> Any:
        """A kernel may return a view of an argument that is about to be overwritten."""
        if source is target or not any(library.may_share(source, t) for t in targets):
            return source
        copy = library.empty(library.describe(source), library.device(source))
        library.assign(copy, source)
        return copy

    for result in call.op.fresh_results if targets else ():
        pairs = zip_longest(
            listed(results[result.name]), listed(given.get(result.name))
        )
        made = [*starmap(apart, pairs)]
        results[result.name] = made if result.is_list else next(iter(made), None)
    for name, arrays in given.items():
        for target, source in zip(listed(arrays), listed(results[name]), strict=True):
            if target is not source:
                library.assign(target, source)
    return results | dict(given)
