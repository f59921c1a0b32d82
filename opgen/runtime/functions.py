"""The user's own Python: kernels, references and rules, named as `module:function`."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from importlib import import_module, util
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from opgen.dtypes import DType
from opgen.resources import SOURCES
from opgen.runtime.arrays import Library, library_of
from opgen.runtime.call import Call, Metas, check_fit, naming
from opgen.runtime.meta import Meta
from opgen.runtime.parameters import Result, listed
from opgen.runtime.shapes import output

if TYPE_CHECKING:
    from opgen.runtime.op import Op

_importing = threading.RLock()


def load_function(op: Op, name: str) -> Callable[..., Any]:
    """The package carries a copy of each module that lay beside the spec."""
    if name not in op.functions:
        module_name, _, attribute = name.partition(":")
        try:
            module = _module(op, module_name)
            op.functions[name] = reduce(getattr, attribute.split("."), module)
        except (ImportError, AttributeError) as error:
            raise ImportError(f"{op.name}: cannot load {name}: {error}") from error
    function: Callable[..., Any] = op.functions[name]
    return function


def _module(op: Op, name: str) -> ModuleType:
    root = op.folder / SOURCES / "python"
    stem = root.joinpath(*name.split("."))
    copies = (stem.with_name(f"{stem.name}.py"), stem / "__init__.py")
    copy = next(filter(Path.is_file, copies), None)
    if copy is None or _is_importable(name, copy):
        return import_module(name)
    # Under a private name, since two packages may each have a `reference.py`.
    with _importing:
        sys.path.insert(0, str(root))
        try:
            return import_module(f"{op.package}.{SOURCES}.python.{name}")
        finally:
            sys.path.remove(str(root))


def _is_importable(name: str, copy: Path) -> bool:
    """Whether the original is at hand, and so shares its state with the user's code."""
    with suppress(ImportError, ValueError, OSError):
        found = util.find_spec(name)
        if found and found.origin:
            return Path(found.origin).read_bytes() == copy.read_bytes()
    return False


def delegate(op: Op, name: str, *arguments: Any) -> list[Any]:
    """The outputs by the user's `infer_meta.func`: each a shape and a dtype."""
    returned = load_function(op, name)(*arguments)
    results = op.fresh_results
    values = _one_for_each(name, results, returned)
    return [
        (
            [_inferred(name, result, each) for each in value]
            if result.is_list
            else _inferred(name, result, value)
        )
        for result, value in zip(results, values, strict=True)
    ]


def _inferred(function: str, result: Result, value: Any) -> Meta:
    if hasattr(value, "shape") and hasattr(value, "dtype"):
        value = value.shape, value.dtype
    match value:
        case [[*shape], dtype]:
            return output(result.name, *Meta.of(shape, dtype)[:2])
    raise TypeError(
        f"{function} gave {value!r} for '{result.name}', but must give (shape, dtype)"
    )


def _one_for_each(function: str, results: Sequence[Result], returned: Any) -> list[Any]:
    if len(results) <= 1:
        return [returned] * len(results)
    if not isinstance(returned, list | tuple) or len(returned) != len(results):
        names = ", ".join(each.name for each in results)
        raise TypeError(f"{function} must return {len(results)} values: {names}")
    return list(returned)


def call_function(call: Call, library: Library, name: str) -> dict[str, Any]:
    """Runs a Python kernel or a reference, and checks its results against the spec."""
    op, positional, keywords = call.op, [], {}
    for each in op.parameters:
        value = _for_python(library, call.arguments[each.name])
        if each.keyword_only:
            keywords[each.name] = value
        else:
            positional.append(value)
    returned = load_function(op, name)(*positional, **keywords)
    with naming(op.name):
        values = _one_for_each(name, op.results, returned)
        results = {each.name: v for each, v in zip(op.results, values, strict=True)}
        for result in op.fresh_results:
            subject = f"the '{result.name}' that {name} returned"
            _check_returned(
                subject, library, results[result.name], call.outputs[result.name]
            )
    return results


def _for_python(library: Library, value: Any) -> Any:
    if isinstance(value, DType):
        with suppress(TypeError):
            return value.name if value.packs else library.storage_dtype(value)
        return value.name
    return [_for_python(library, v) for v in value] if type(value) is tuple else value


def _check_returned(subject: str, library: Library, value: Any, needed: Metas) -> None:
    if len(listed(value)) != len(listed(needed)):
        counts = (
            f"{len(listed(value))} tensors, but the spec says {len(listed(needed))}"
        )
        raise ValueError(f"{subject} is {counts}")
    for array, meta in zip(listed(value), listed(needed), strict=True):
        if library_of(array) is not library:
            raise TypeError(
                f"{subject} is a {type(array).__name__}, not {library.noun}"
            )
        check_fit(subject, library.describe(array), meta)
