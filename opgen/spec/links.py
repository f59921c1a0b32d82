"""Checks between entries: duplicates, `backward`, `forward` and `invoke`."""

from collections.abc import Mapping, Sequence

from opgen.diagnostics import suggest
from opgen.spec.model import Argument, Forward, Op, Output, Type, Word
from opgen.spec.signature import spelling
from opgen.spec.source import Run, duplicate, fault

_Typed = Argument | Output


def check_links(run: Run, ops: Sequence[Op], sound: Sequence[Op]) -> None:
    """`sound` are those of `ops` that were read without an error."""
    by_name = _index(run, ops)
    is_sound = {id(op) for op in sound}
    pairs: dict[tuple[str, str], tuple[Op, Op]] = {}
    for op in ops:
        primal = by_name.get(op.forward.name) if op.forward else None
        if primal and primal.has_kernel:
            pairs[primal.name, op.name] = primal, op
        if op.has_kernel:
            with run:
                _check_invoke(run, op, by_name)
            with run:
                if backward := _backward(run, op, by_name):
                    pairs[op.name, backward.name] = op, backward
    for primal, backward in pairs.values():
        if id(primal) in is_sound and id(backward) in is_sound:
            with run:
                _check_pair(primal, backward)


def _index(run: Run, ops: Sequence[Op]) -> dict[str, Op]:
    """Each op by its name, and by its in-place form's."""
    by_name: dict[str, Op] = {}
    for op in ops:
        first = by_name.setdefault(op.name, op)
        if first is not op and op.name:
            run.report(duplicate(f"op {op.name!r}", op.span, first.span))
    for op in list(by_name.values()):
        if (name := op.inplace_name) and by_name.setdefault(name, op) is not op:
            note = (op.inplace[0].span, f"the inplace key of {op.name!r} adds it")
            run.report(fault(by_name[name].span, f"duplicate op {name!r}", None, note))
    return by_name


def _check_invoke(run: Run, op: Op, by_name: Mapping[str, Op]) -> None:
    if op.invoke:
        callee = op.invoke.text.partition("(")[0].strip()
        _look_up(run, "invoke", Word(callee, op.invoke.span), by_name)


def _look_up(run: Run, key: str, word: Word, by_name: Mapping[str, Op]) -> Op:
    name = word.text
    if name not in by_name:
        message = f"{key} names {name!r}, which is not loaded"
        raise fault(word.span, message, run.suggest(name, by_name))
    return by_name[name]


def _backward(run: Run, op: Op, by_name: Mapping[str, Op]) -> Op | None:
    if not op.backward:
        return None
    found = _look_up(run, "backward", op.backward, by_name)
    if not found.is_backward:
        message = f"backward names {found.name!r}, which is not a backward_op"
        raise fault(
            op.backward.span, message, None, (found.span, "it is declared here")
        )
    return found


def _check_pair(primal: Op, backward: Op) -> None:
    note = (primal.span, f"{primal.name!r} is declared here")
    forward = backward.forward
    if not forward:
        message = (
            f"{backward.name!r} needs a valid 'forward' that matches {primal.name!r}"
        )
        raise fault(backward.span, message, None, note)
    start = f"the forward of {backward.name!r} does not match {primal.name!r}"
    if forward.name not in (
        primal.name,
        primal.inplace_name,
        primal.name.split(".")[0],
    ):
        raise fault(forward.span, f"{start}: it names {forward.name!r}", None, note)

    def compare(what: str, theirs: Sequence[_Typed], ours: Sequence[_Typed]) -> None:
        if len(theirs) != len(ours):
            message = f"{start}: it has {len(theirs)} {what}, not {len(ours)}"
            raise fault(forward.span, message, None, note)
        for their, our in zip(theirs, ours, strict=True):
            if not _same_type(their.type, our.type, by_kind=bool(primal.schema)):
                types = f"{spelling(their.type)}, not {spelling(our.type)}"
                message = f"{start}: {their.name!r} is {types}"
                raise fault(their.span, message, None, (our.span, note[1]))

    compare("arguments", forward.arguments, primal.arguments)
    compare("outputs", forward.outputs, primal.outputs)
    if backward.has_kernel:
        _check_offered(backward, forward)


def _check_offered(backward: Op, forward: Forward) -> None:
    """Autograd passes values by name, as Paddle does."""
    values: list[_Typed] = [*forward.arguments, *forward.outputs]
    offered = [each.name + suffix for each in values for suffix in ("", "_grad")]
    for each in backward.arguments:
        if each.name not in offered and not each.default:
            message = f"{each.name!r} is no value of its forward, or the _grad of one"
            raise fault(each.span, message, suggest(each.name, offered))


def _same_type(one: Type, other: Type, by_kind: bool) -> bool:
    """A schema's `int` and `float` have other widths than those of `args`."""
    if by_kind:
        return (one.kind, one.is_list) == (other.kind, other.is_list)
    return spelling(one) == spelling(other)
