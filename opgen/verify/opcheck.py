"""`torch.library.opcheck`: whether an op's schema, fake and autograd tell the truth."""

from itertools import chain
from keyword import iskeyword
from typing import Any

import torch

from opgen.dtypes import DTYPES
from opgen.errors import OpgenError
from opgen.runtime.torch.registration import dispatcher_arguments, register
from opgen.trial.buffers import Buffer, Holder
from opgen.trial.reference import holders_for
from opgen.trial.subject import Subject
from opgen.trial.trial import draw_inputs


def opcheck(subject: Subject) -> str | None:
    """Raises `OpgenError` on a failure. Gives the reason if PyTorch cannot make the call."""
    op = subject.op
    if op.python and holders_for(subject, op.python)[0] == "numpy":
        return "its kernel does not use PyTorch"
    try:
        args, kwargs = dispatcher_arguments(op, _arguments(subject))
    except TypeError as error:
        return str(error)
    results = torch.library.opcheck(
        register(op), args, kwargs, test_utils=_tests(subject), raise_exception=False
    )
    for test, result in results.items():
        if isinstance(result, Exception):
            raise OpgenError(f"{test} failed: {result}")
    return None


def _arguments(subject: Subject) -> list[Any]:
    op, arguments = subject.op, dict(subject.call.arguments)
    holder: Holder = "cuda" if subject.holder == "cuda" else "torch"
    has_gradient = bool(op.backward or subject.call.inference.formula)
    for name, values in draw_inputs(subject).items():
        tensors = []
        for layout, each in zip(subject.layouts[name], values, strict=True):
            buffer = Buffer(layout, holder)
            buffer.fill(each)
            dtype = DTYPES[layout.dtype]
            wants_grad = has_gradient and dtype.is_float and dtype.bits >= 16
            tensors.append(
                buffer.array.clone().requires_grad_(wants_grad and not subject.mutated)
            )
        if any(each.is_list for each in op.parameters if each.name == name):
            arguments[name] = tensors
        elif tensors:
            arguments[name] = tensors[0]
    return [*arguments.values()]


def _tests(subject: Subject) -> list[str]:
    tests = ["test_autograd_registration"]
    inputs = chain(*(subject.layouts[name] for name in subject.call.metas))
    dtypes = (DTYPES[each.dtype] for each in inputs)
    # That test cannot compare 8-bit floats, nor bind an argument named like a keyword.
    has_keyword = any(iskeyword(each.name) for each in subject.op.parameters)
    if not (has_keyword or any(each.is_float and each.bits <= 8 for each in dtypes)):
        tests.append("test_schema")
    # A fake cannot know a number that a kernel returns.
    if all(each.kind == "tensor" for each in subject.op.results):
        tests += ["test_faketensor", "test_aot_dispatch_dynamic"]
    return tests
