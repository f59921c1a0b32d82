"""The context of the template `docs/README.md`."""

from collections.abc import Iterator
from typing import NamedTuple

from opgen.emit.describe import code_spans, describe, fence_for, markdown
from opgen.emit.python import ModuleText


class Section(NamedTuple):
    """One op. All but `signature` is Markdown."""

    title: str
    summary: str
    signature: str
    fence: str
    facts: list[str]


def sections(module: ModuleText) -> Iterator[Section]:
    for binding in module.bindings:
        summary, remarks, details = describe(binding.op)
        header = binding.header.replace(binding.name, binding.public, 1)
        signature = header.removeprefix("def ").removesuffix(":")
        signature = signature.replace("_rt.", "").replace("_records.", "")
        facts = [*map(code_spans, remarks)]
        facts += [f"`{name}`: {code_spans(detail)}" for name, detail in details]
        title = f"`{binding.op.name}`"
        yield Section(title, markdown(summary), signature, fence_for(signature), facts)
