"""Rewrites the little of CUDA's syntax that no C++ header can stand in for.

The input is preprocessed, so it holds no comments or macros. Line breaks are kept, and
the compiler's and the sanitizers' reports still point at the user's own lines.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_LITERAL_OR_DIRECTIVE = re.compile(
    r"""R"(?P<tag>[^(\s"]*)\((?s:.*?)\)(?P=tag)"
    | "(?:[^"\\\n]|\\.)*"
    | '(?:[^'\\\n]|\\.[0-9a-fA-F]*)'
    | \n\#.*""",
    re.VERBOSE,
)
_SHARED = re.compile(r"__shared__\b")
_STORAGE = re.compile(r"\b(?:extern|static|__shared__)\b")
_CHEVRONS = re.compile(r"<<<")
# The C++ library spells an attribute the same way, always inside brackets.
_NO_INLINE = re.compile(r"__noinline__\b(?!\s*[),\]])")
_NAME = re.compile(r"\b(?!__attribute__\b|alignas\b)[A-Za-z_]\w*")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_OPENERS = {closer: opener for opener, closer in _CLOSERS.items()}


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def translate(source: str) -> str:
    """The C++ that runs this CUDA source under `<opgen/emulate/cuda_runtime.h>`."""
    # Searches go through a copy that has spaces for all text that is not code.
    code = _LITERAL_OR_DIRECTIVE.sub(lambda match: " " * len(match[0]), source)
    edits = [
        *(_shared(source, code, found.start()) for found in _SHARED.finditer(code)),
        *(_Edit(*found.span(), "") for found in _NO_INLINE.finditer(code)),
        *_launches(source, code),
    ]
    pieces, done = [], 0
    for start, end, text in sorted(edits):
        pieces += [source[done:start], text]
        done = end
    return "".join([*pieces, source[done:]])


def _shared(source: str, code: str, keyword: int) -> _Edit:
    """Makes a declaration a struct's members, and each name a reference to its own."""
    start = max(code.rfind(mark, 0, keyword) for mark in ";{}") + 1
    end = next(at for at in _outside_brackets(code, keyword) if code[at] == ";") + 1
    # Whatever stands before the first word may hold a directive, which owns its line.
    start = end - len(code[start:end].lstrip())
    holder = f"opgen_shared_{keyword}"
    members = _STORAGE.sub("", source[start:end])
    dynamic = "extern" in _STORAGE.findall(code, start, end)
    if dynamic:
        text = f"typedef {_without_alignas(members)}"
    else:
        text = f"struct {holder} {{ {members} }};"
    for name in _declared_names(code[start:end]):
        if dynamic:
            text = re.sub(rf"\b{name}(?=\s*\[)", f"{holder}_{name}", text)
            storage = f"dynamic_shared<{holder}_{name}>()"
        else:
            storage = f"static_shared<{holder}>().{name}"
        text += f" static auto& {name} = ::opgen::emulate::{storage};"
    return _Edit(start, end, text)


def _without_alignas(declaration: str) -> str:
    """A typedef takes no alignment, and dynamic shared memory starts on a page."""
    found = re.search(r"\b(?:alignas|__attribute__)\s*(?=\()", declaration)
    if not found:
        return declaration
    end = _partner(declaration, found.end()) + 1
    return declaration[: found.start()] + _without_alignas(declaration[end:])


def _declared_names(declaration: str) -> list[str]:
    """The last word of each declarator, outside all brackets."""
    outline = "".join(declaration[at] for at in _outside_brackets(declaration, 0))
    return [_NAME.findall(declarator)[-1] for declarator in outline.split(",")]


def _launches(source: str, code: str) -> Iterator[_Edit]:
    """A generic lambda stands for the kernel, whose types may need deducing."""
    for found in _CHEVRONS.finditer(code):
        if code[: found.start()].rstrip().endswith("operator"):
            continue
        start = _callee_start(code, found.start())
        close = re.compile(r">>>\s*\(").search(code, found.end())
        if close is None:
            continue
        end = _partner(code, close.end() - 1)
        kernel = source[start : found.start()]
        sizes = source[found.end() : close.start()]
        gap = source[close.start() + 3 : close.end() - 1]
        # NULL would reach the lambda as an integer.
        arguments = re.sub(r"\b__null\b", "nullptr", source[close.end() : end])
        comma = "," if code[close.end() : end].strip() else ""
        yield _Edit(
            start,
            end,
            f" ::opgen::emulate::Chevrons({sizes}).launch([&](auto&... opgen_each) "
            f"{{ {kernel}(opgen_each...); }}{gap}{comma}{arguments}",
        )


def _callee_start(code: str, end: int) -> int:
    """Where the likes of `space::kernel<T, 4>`, `table[i]` or `(*kernel)` begin."""
    at = _skip_spaces_back(code, end)
    while True:
        bracket = code[at - 1]
        if bracket in ">])":
            at = _partner(code, at - 1)
            before = _skip_spaces_back(code, at)
            if bracket == ")" and (before < at or not code[at - 1].isalnum()):
                return at
            at = before
            continue
        while code[at - 1].isalnum() or code[at - 1] == "_":
            at -= 1
        before = _skip_spaces_back(code, at)
        joint = next((j for j in ("::", "->", ".") if code.endswith(j, 0, before)), "")
        if not joint:
            return at
        at = before - len(joint)
        if joint == "::" and not re.fullmatch(r"[\w>]", code[at - 1]):
            return at


def _skip_spaces_back(code: str, at: int) -> int:
    while code[at - 1].isspace():
        at -= 1
    return at


def _outside_brackets(code: str, at: int) -> Iterator[int]:
    """Positions from `at` on. Of a bracketed part, only its opening one is given."""
    while at < len(code):
        yield at
        at = (_partner(code, at) if code[at] in _CLOSERS else at) + 1


def _partner(code: str, at: int) -> int:
    """The bracket that matches this one. Angles count only outside other brackets."""
    bracket = code[at]
    forward = bracket in _CLOSERS
    partners, step = (_CLOSERS, 1) if forward else (_OPENERS, -1)
    at += step
    while 0 <= at < len(code) and code[at] != partners[bracket]:
        nested = code[at] in partners and (code[at] not in "<>" or bracket in "<>")
        shift = code[at] == "<" and "<<" in code[at - 1 : at + 2]
        at = (_partner(code, at) if nested and not shift else at) + step
    return at
