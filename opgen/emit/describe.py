"""What the docstrings and the reference page say of an op."""

import re
from typing import NamedTuple

from opgen import dtypes
from opgen.expr.text import unparse
from opgen.spec.model import Argument, Kind, Named, Op, Output

_MEANINGS = {
    Kind.DTYPE: "A dtype, or its name",
    Kind.ROUND_MODE: f"One of {', '.join(dtypes.ROUND_MODES)}",
    Kind.OVERFLOW: f"One of {', '.join(dtypes.OVERFLOWS)}",
}


class Description(NamedTuple):
    summary: str
    # Sentences on its kernel, with code between backticks.
    remarks: list[str]
    # Each argument or output of which there is more to say than its type.
    details: list[tuple[str, str]]

    def text(self) -> str:
        details = "\n".join(f"{name}: {detail}" for name, detail in self.details)
        return "\n\n".join(
            filter(None, [self.summary, "\n".join(self.remarks), details])
        )


def describe(op: Op) -> Description:
    remarks = [f"Writes `{pair.output}` into `{pair.input}`." for pair in op.inplace]
    summary = op.doc.strip() or f"The op {op.name.partition('.')[0]}."
    if not (op.has_kernel and op.kernel):
        return Description(summary, [*remarks, "Declared only: it has no kernel."], [])
    for verb, lines in ("Lets", op.infer_meta.let), ("Computes", op.kernel.compute):
        remarks += [f"{verb} `{n.name} = {unparse(n.values[0])}`." for n in lines]
    remarks += [f"Needs `{unparse(each)}`." for each in op.infer_meta.require]
    if op.kernel.python:
        remarks.append("Its kernel is in Python.")
    elif not op.kernel.compute:
        devices = (each.device.upper() for each in op.kernel.backends)
        remarks.append(f"Has a kernel for {' and '.join(devices)}.")
    named: list[Argument | Output] = [*op.arguments, *op.outputs]
    details = [(each.name, text) for each in named if (text := _detail(op, each))]
    return Description(summary, remarks, details)


def _detail(op: Op, value: Argument | Output) -> str:
    infer_meta = op.infer_meta
    parts = [
        _MEANINGS.get(value.type.kind),
        _options("Shape", infer_meta.shape, value.name),
        _options("Dtype", infer_meta.dtype, value.name),
        "Written" if isinstance(value, Argument) and value.mutated else None,
    ]
    return " ".join(f"{part}." for part in parts if part)


def _options(label: str, entries: tuple[Named, ...], name: str) -> str | None:
    values = [value for each in entries if each.name == name for value in each.values]
    listed = " or ".join(f"`{unparse(each)}`" for each in values)
    return f"{label} {listed}" if values else None


def markdown(text: str) -> str:
    """Text that no renderer takes for markup. Only paragraphs are kept."""
    escaped = re.sub(
        r"[\\`*_{}\[\]<>#|&~!$@]|^[-+=]|(?<=\d)[.)](?= |$)", r"\\\g<0>", text
    )
    paragraphs = (" ".join(each.split()) for each in re.split(r"\n\s*\n", escaped))
    started = (re.sub(r"^[-+=]", r"\\\g<0>", each) for each in paragraphs)
    return "\n\n".join(started)


def code_spans(text: str) -> str:
    """A remark or detail for Markdown. A string inside its code may hold a backtick."""
    start, end = text.find("`"), text.rfind("`")
    if '"' not in text and "'" not in text:
        return text
    fence = fence_for(text, 2)
    return f"{text[:start]}{fence} {text[start + 1 : end]} {fence}{text[end + 1 :]}"


def fence_for(text: str, least: int = 3) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(least, longest + 1)
