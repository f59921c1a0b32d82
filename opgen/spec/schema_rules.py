"""What `args` may say but PyTorch's parser refuses, caught long before registration."""

import keyword
import re
from collections.abc import Iterable

from opgen.dtypes import DTYPES
from opgen.spec.model import Argument, Kind, Word
from opgen.spec.pieces import STRING
from opgen.spec.source import Run, fault

_NOT_IN_TORCHSCRIPT = "async await except finally from lambda nonlocal try yield"
RESERVED = {*keyword.kwlist, "Ellipsis", "NoneType"} - {*_NOT_IN_TORCHSCRIPT.split()}
TORCH_DTYPES = DTYPES.keys() - {
    "float6_e2m3fn",
    "float6_e3m2fn",
    "float4_e2m1fn",
    "int4_x2",
}
NUMBER_KINDS = (Kind.INT, Kind.FLOAT, Kind.BOOL)

_OLD_DTYPE_NAMES = ("half", "float", "double", "short", "int", "long", "complex")
_NUMBER = r"(?:-?(?:0x\w++|[0-9.]++(?:[eE][-+]?[0-9]++)?j?)|True|False|Mean)"
_LIST = rf"\[\s*+(?:{_NUMBER}\s*+(?:,\s*+|(?=\])))*+\]"


def check_for_torch(name: Word, arguments: Iterable[Argument], run: Run) -> None:
    base, _, overload = name.text.partition(".")
    if overload == "default" or overload.startswith("__"):
        run.report(fault(name.span, f"PyTorch reserves the overload name {overload!r}"))
    words = [(base, name.span), (overload, name.span)]
    for argument in arguments:
        words.append((argument.name, argument.span))
        if argument.default and not _is_readable(argument, argument.default.text):
            message = (
                f"PyTorch cannot read {argument.default.text!r} "
                f"as the default of the {argument.type.name} {argument.name!r}"
            )
            hint = "a schema has plain literals, as in 1.0, True, None and [1, 2]"
            run.report(fault(argument.span, message, hint))
    for word, span in words:
        if word in RESERVED:
            run.report(fault(span, f"PyTorch reserves the word {word!r}"))


def _is_readable(argument: Argument, text: str) -> bool:
    type = argument.type
    if text == "None":
        return True
    if type.kind is Kind.OPAQUE:
        pattern = rf"{_NUMBER}|{_LIST}|{STRING}|\w+"
    elif type.is_list:
        if type.kind not in NUMBER_KINDS:
            return False
        pattern = f"{_LIST}|{_NUMBER}" if type.length else _LIST
    elif type.kind is Kind.DTYPE:
        names = (*TORCH_DTYPES, *_OLD_DTYPE_NAMES)
        return text in names or text.isdigit() or text.startswith("complex")
    else:
        pattern = STRING if type.kind is Kind.STR else _NUMBER
    return bool(re.fullmatch(pattern, text, re.DOTALL))
