"""The canonical layout of a spec.

Only the space between YAML's tokens changes, so no comment or spelling can be lost,
as they can be when a file is loaded and dumped.
"""

import re
from typing import Any, NamedTuple

import yaml

from opgen.diagnostics import Span
from opgen.spec.compose import compose
from opgen.spec.source import Source, fault
from opgen.spec.tree import Scalar

_STEP = 2
_OPENERS = (yaml.FlowSequenceStartToken, yaml.FlowMappingStartToken)
_CLOSERS = (yaml.FlowSequenceEndToken, yaml.FlowMappingEndToken)
_STARTS = (yaml.BlockMappingStartToken, yaml.BlockSequenceStartToken)
_DOCUMENT_MARKS = (yaml.DocumentStartToken, yaml.DocumentEndToken, yaml.DirectiveToken)


class _Block(NamedTuple):
    """A list or mapping in block style."""

    column: int
    indent: int
    is_list: bool
    # A list whose dashes stand in its parent's column has no tokens of its own.
    is_implied: bool = False


def canonical(source: Source) -> str:
    """The file's text in the canonical layout, with its own kind of line end."""
    if isinstance(root := compose(source), Scalar):
        raise root.error("expected a list of entries, not text")
    text = re.sub("\r\n?", "\n", source.text).removesuffix("\n") + "\n"
    result = _Layout(text).lay_out()
    if _meaning(result) != _meaning(text):
        message = "the canonical layout would change what this file says"
        raise fault(Span(source.name, 1, 1), message)
    return with_line_ends_of(source.text, result)


def with_line_ends_of(original: str, text: str) -> str:
    return text.replace("\n", "\r\n") if "\r\n" in original else text


def _meaning(text: str) -> list[tuple[object, ...]] | None:
    fields = ("__class__", "value", "anchor", "tag")
    try:
        events = yaml.parse(text, yaml.CBaseLoader)
        return [tuple(getattr(each, f, None) for f in fields) for each in events]
    except yaml.YAMLError:
        return None


class _Layout:
    def __init__(self, text: str) -> None:
        self.text = text
        self.parts: list[str] = []
        self.blocks = [_Block(-1, -_STEP, False)]
        # The blocks that were open at the last token, for the comments after it.
        self.blocks_before = self.blocks
        self.flow_depth = 0
        self.previous: Any = None
        self.end = 0
        self.at_key = False
        self.at_first_item = False
        self.root_key = ""
        self.keeps_blank_lines = False

    def lay_out(self) -> str:
        token: Any
        for token in yaml.scan(self.text, yaml.CBaseLoader):
            self.track(token)
            if token.end_mark.index > token.start_mark.index:
                self.write(token)
        rest = self.gap(self.text[self.end :] + "\n", 0, 0, separate=False)
        text = "".join(self.parts)
        return text + (rest.rstrip("\n") + "\n" if text or rest.strip() else "")

    def track(self, token: Any) -> None:
        """Follows the nesting."""
        is_key = isinstance(token, yaml.KeyToken) and not self.flow_depth
        is_end = isinstance(token, yaml.BlockEndToken)
        self.at_key |= is_key
        if (is_key or is_end) and self.blocks[-1].is_implied:
            self.blocks = self.blocks[:-1]
        top = self.blocks[-1]
        is_implied = isinstance(token, yaml.BlockEntryToken) and not top.is_list
        if is_end:
            self.blocks = self.blocks[:-1]
        elif is_implied or isinstance(token, _STARTS):
            is_list = not isinstance(token, yaml.BlockMappingStartToken)
            column, indent = token.start_mark.column, top.indent + _STEP
            self.blocks = [*self.blocks, _Block(column, indent, is_list, is_implied)]
            self.at_first_item = True

    def write(self, token: Any) -> None:
        start = token.start_mark
        self.flow_depth -= isinstance(token, _CLOSERS)
        is_dash = isinstance(token, yaml.BlockEntryToken)
        indent = self.blocks[-1].indent
        if isinstance(token, _DOCUMENT_MARKS):
            indent = 0
        elif self.flow_depth or isinstance(token, _CLOSERS):
            indent = max(indent, 0) + _STEP * max(self.flow_depth, indent >= 0)
        elif not (self.at_key or is_dash or isinstance(token, yaml.ValueToken)):
            indent += _STEP
        if self.at_key and len(self.blocks) == 2:
            self.root_key = getattr(token, "value", "")
        in_entries = len(self.blocks) == 2 + (self.root_key == "ops")
        separate = is_dash and in_entries and not self.at_first_item
        gap = self.text[self.end : start.index]
        if "\n" in gap or not self.previous:
            gap = self.gap(gap, start.column, indent, separate) + " " * indent
        else:
            gap = " " * self.needs_a_space(token)
        self.end = token.end_mark.index
        self.keeps_blank_lines = False
        self.parts += (gap, self.spelling(token))
        self.flow_depth += isinstance(token, _OPENERS)
        self.previous, self.blocks_before = token, self.blocks
        self.at_key = self.at_first_item = False

    def needs_a_space(self, token: Any) -> bool:
        if isinstance(self.previous, yaml.ValueToken | yaml.TagToken):
            return True
        if isinstance(token, yaml.ValueToken):
            return not isinstance(self.previous, yaml.ScalarToken)
        closes = isinstance(token, (*_CLOSERS, yaml.FlowEntryToken))
        return not closes and not isinstance(self.previous, _OPENERS)

    def gap(self, gap: str, column: int, indent: int, separate: bool) -> str:
        """The comments and line ends before a token that moves from `column`."""
        lines = gap.split("\n")[:-1]
        head = ""
        if self.previous:
            comment = lines.pop(0).strip()
            head = f"  {comment}\n" if comment else "\n"
        kept: list[str] = []
        for line in lines:
            if comment := line.strip():
                own = len(line) - len(line.lstrip())
                outer = [b.indent for b in self.blocks_before if b.column <= own]
                place = indent if own == column else max(outer[-1], 0)
                kept.append(" " * place + comment)
            elif kept[-1:] != [""] and (kept or self.previous):
                kept.append("")
        if separate and "" not in kept and not self.keeps_blank_lines:
            deeper = " " * (indent + 1)
            trailing = [i + 1 for i, line in enumerate(kept) if line.startswith(deeper)]
            kept.insert(max(trailing, default=0), "")
        return head + "".join(f"{line}\n" for line in kept)

    def spelling(self, token: Any) -> str:
        """The token's own text, with any further lines of it indented."""
        first, *rest = self.text[token.start_mark.index : self.end].split("\n")
        if getattr(token, "style", None) in ("|", ">"):
            return self.block_scalar(first, rest[:-1], token.start_mark.index)
        margin = " " * max(self.blocks[-1].indent + _STEP, _STEP)
        lines = [
            first,
            *(line.strip(" \t") and margin + line.lstrip(" \t") for line in rest),
        ]
        if getattr(token, "plain", False):
            lines = [line.rstrip(" \t") for line in lines]
        return "\n".join(lines)

    def block_scalar(self, header: str, lines: list[str], start: int) -> str:
        marks, top = header.partition("#")[0].strip(), self.blocks[-1]
        margins = (
            len(line) - len(line.lstrip(" ")) for line in lines if line.strip(" ")
        )
        old, new = next(margins, len(self.text)), top.indent + _STEP
        if stated := marks.strip("|>+-"):
            old, new = top.column + int(stated), top.indent + int(stated)
        self.keeps_blank_lines = "+" in marks
        while lines and not lines[-1][old:] and not self.keeps_blank_lines:
            lines.pop()
        self.end = start + len("\n".join([header, *lines]))
        moved = (line[old:] and " " * new + line[old:] for line in lines)
        return "\n".join([header.rstrip(), *moved])
