"""The keys that mark arguments and outputs: `optional`, `intermediate` and so on."""

from collections.abc import Collection
from dataclasses import replace

from opgen.spec import readers
from opgen.spec.fields import Fields
from opgen.spec.model import Argument, Output
from opgen.spec.schema import Schema
from opgen.spec.scope import Scope

_KEYS = frozenset(("optional", "intermediate", "no_need_buffer", "support_tensor"))


def apply_marks(
    fields: Fields, head: Schema, scope: Scope, from_compat: Collection[str]
) -> tuple[tuple[Argument, ...], tuple[Output, ...]]:
    """`from_compat` are the attributes that a compat file lets take a tensor."""
    if not from_compat and _KEYS.isdisjoint(fields.values):
        return head.arguments, head.outputs

    def listed(key: str, valid: Collection[str], what: str) -> set[str]:
        words = fields.get(key, readers.words, ())
        return {word.text for word in scope.known(key, words, valid, what)}

    inputs = scope.inputs
    attributes = scope.arguments.keys() - inputs
    optional = listed("optional", scope.values, "an argument or output")
    intermediate = listed("intermediate", scope.outputs, "an output")
    unread = listed("no_need_buffer", inputs, "a tensor argument")
    mutable = listed("support_tensor", attributes, "an attribute")
    mutable |= attributes.intersection(from_compat)
    already = {each.name for each in head.arguments if each.optional}
    already |= {each.name for each in head.outputs if each.optional}
    if head.text and optional - already:
        fields.refuse("optional", "would change the schema", "write '?' in it instead")
    marked = optional | unread | mutable
    arguments = tuple(
        (
            replace(
                each,
                optional=each.optional or each.name in optional,
                no_need_buffer=each.name in unread,
                support_tensor=each.name in mutable,
            )
            if each.name in marked
            else each
        )
        for each in head.arguments
    )
    marked = optional | intermediate
    outputs = tuple(
        (
            replace(
                each,
                optional=each.optional or each.name in optional,
                intermediate=each.name in intermediate,
            )
            if each.name in marked
            else each
        )
        for each in head.outputs
    )
    return arguments, outputs
