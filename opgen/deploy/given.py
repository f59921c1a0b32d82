"""Calls that are known in full: those that were named, recorded or tuned."""

from collections.abc import Iterator, Mapping, Sequence

from opgen.deploy.units import Need
from opgen.errors import OpgenError
from opgen.runtime.kernels import TUNING
from opgen.runtime.op import Op
from opgen.runtime.parameters import Parameter
from opgen.runtime.tuning import entries
from opgen.runtime.tuning.calls import Layout, Plain
from opgen.runtime.tuning.encoding import decode, meta_of
from opgen.runtime.tuning.scope import kernel_digest
from opgen.trial.subject import Request


def requested_need(op: Op, request: Request) -> Need:
    try:
        call = decode(op, request.tensors, request.attributes)
    except (TypeError, ValueError) as error:
        raise OpgenError(str(error)) from None
    shown = (each.name for each in op.fresh_results if not each.intermediate)
    layout = request.tensors.get(next(shown, ""))
    out = meta_of(layout) if isinstance(layout, Layout) else None
    return Need(call, out, request.device, request.tf32)


def tuned_needs(op: Op) -> Iterator[Need]:
    """Each current entry's winner, and the default for the calls that it refuses."""
    stored = [
        entry
        for path in sorted((op.folder / TUNING).glob("*.json"))
        for entry in entries.read_or_warn(path)
        if entry.call.op == op.name
    ]
    for device, backend in op.backends.items() if stored else ():
        kernel = kernel_digest(op.folder, backend)
        for entry in (each for each in stored if each.kernel == kernel):
            call = entry.call
            attributes = _with_numbers(op.parameters, call.attributes)
            request = Request(op.name, call.tensors, attributes, device, call.tf32)
            need = requested_need(op, request)
            yield from (need._replace(variant=entry.variant), need)


def _with_numbers(
    parameters: Sequence[Parameter], known: Mapping[str, Plain]
) -> dict[str, Plain]:
    """An entry's key leaves out the numbers that do not affect speed. Any will do."""
    filled = dict(known)
    for each in parameters:
        if isinstance(fields := known.get(each.name), dict):
            filled[each.name] = _with_numbers(each.fields, fields)
        elif each.name not in known and each.kind in ("float", "scalar", "int"):
            number = 1 if each.kind == "int" else 1.0
            filled[each.name] = (
                [number] * (each.length or 1) if each.is_list else number
            )
    return filled
