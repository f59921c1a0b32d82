"""Checks of a whole entry, once its keys have been read."""

import re

from opgen import dtypes
from opgen.spec.aliases import check_alias_types
from opgen.spec.infer_meta import bound_names
from opgen.spec.model import Argument, Kind, Op, Output
from opgen.spec.number_syntax import CONSTANTS
from opgen.spec.scope import Scope
from opgen.spec.source import fault

_LITERALS = frozenset((*CONSTANTS, *dtypes.DTYPES, "None", "nullptr"))
# The `x` of `x` or `x.dtype()`. Anything else in a `param` is a literal.
_SUBJECT = re.compile(r"([^\W\d]\w*+)(?:\.|\Z)")


def check_params(op: Op, scope: Scope) -> None:
    lists = {"infer_meta.param": op.infer_meta.param}
    # A launch's `param` holds expressions, whose names are checked with their meaning.
    if op.kernel and not any(each.launches for each in op.kernel.backends):
        lists["kernel.param"] = op.kernel.param
    for key, words in lists.items():
        others = [word for word in words or () if word.text not in scope.arguments]
        valid = scope.values | bound_names(op.infer_meta) if others else set()
        for word in others:
            subject = _SUBJECT.match(word.text)
            if subject and subject[1] not in _LITERALS:
                scope.check(key, subject[1], word.span, valid, "an argument")


def check_runnable(op: Op, scope: Scope) -> None:
    """What Paddle's entries may do, but an op with a kernel may not."""
    report = scope.run.report
    if has_no_effect(op.arguments, op.outputs) and not op.side_effects:
        hint = "mark what it writes as 'Tensor!', or add 'side_effects: true'"
        report(fault(op.span, no_effect_message(op.name), hint))
    in_place = {(pair.output, pair.input) for pair in op.inplace}
    for output in op.outputs:
        argument = scope.arguments.get(output.name)
        if argument and (output.name, output.name) not in in_place:
            message = f"the output {output.name!r} has the name of an argument"
            report(fault(output.span, message, None, (argument.span, "the argument")))
    for argument in op.arguments:
        if argument.type.kind is Kind.DTYPE and argument.default:
            dtype = argument.default.value
            if isinstance(dtype, str) and dtype not in dtypes.DTYPES:
                report(fault(argument.span, f"no kernel takes the dtype {dtype}"))
    # PyTorch trusts a schema, and this one is registered as it stands.
    for pair in op.inplace if op.schema and not op.inplace_name else ():
        if not scope.arguments[pair.input].mutated:
            message = f"inplace writes {pair.input!r}, but the schema does not say so"
            report(fault(pair.span, message, "mark it 'Tensor(a!)'"))
    check_alias_types("inplace", op.inplace, scope)
    check_alias_types("view", op.view, scope)


def has_no_effect(arguments: tuple[Argument, ...], outputs: tuple[Output, ...]) -> bool:
    return not outputs and not any(argument.mutated for argument in arguments)


def no_effect_message(name: str) -> str:
    return f"{name!r} neither returns nor mutates anything, so a compiler may drop it"
