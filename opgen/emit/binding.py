"""The body of an op's Python function: a look-up of its plan, then the careful way."""

from opgen.emit import layout
from opgen.emit.dependence import planned_attributes, shapes_choose_binary
from opgen.emit.layout import Code
from opgen.emit.signature import Signature
from opgen.emit.stub_signature import is_passed
from opgen.semantics.model import Analysis, Matmul
from opgen.spec.model import Argument, Kind, Op


def careful_call(op: Op, signature: Signature, constant: str) -> str:
    key = "None" if op.kernel and op.kernel.python else "_key"
    out = ["out=out"] * signature.takes_out
    call = layout.call(
        f"{_returning(signature)}{constant}.call", key, *signature.names, *out
    )
    return layout.lay_out(call, 1)


def planned_call(
    op: Op, analysis: Analysis, signature: Signature, constant: str
) -> list[str]:
    """The statements inside the `try`."""
    pairs = list(zip(op.arguments, signature.names, strict=True))
    key = layout.tuple_of(_key(analysis, pairs, signature.takes_out, constant))
    out = "out" if signature.takes_out else "None"
    arguments = _native_arguments(analysis, pairs, constant)
    returning = _returning(signature)
    call = layout.call(f"{returning}{constant}.plans[_key]", out, *arguments)
    statements = [layout.prefixed("_key = ", key), call, *["return"] * (not returning)]
    return [layout.lay_out(each, 3) for each in statements]


def _returning(signature: Signature) -> str:
    return "" if signature.returns == "None" else "return "


def _key(
    analysis: Analysis,
    pairs: list[tuple[Argument, str]],
    takes_out: bool,
    constant: str,
) -> list[Code]:
    """All that a plan depends on, and no more: each part costs time on every call."""
    planned = planned_attributes(analysis)
    # The choice among variants looks at strides.
    has_space = any(each.backend.space for each in analysis.natives)
    strided = has_space or isinstance(analysis.compute, Matmul)
    flag = ", True" * strided
    key: list[Code] = []
    shapes, devices = [], []
    for argument, name in pairs:
        type = argument.type
        if type.kind is not Kind.TENSOR:
            if argument.name in planned:
                key.append(f"_rt.frozen({name})" if type.is_list else name)
                # 1 and 1.0 are equal keys, but different binaries.
                key += [f"{name}.__class__"] * (type.kind is Kind.SCALAR)
        elif type.is_list:
            key.append(f"_rt.keys_of({name}{flag})")
        elif argument.optional:
            key.append(f"None if {name} is None else _rt.key_of({name}{flag})")
        else:
            key += [f"{name}.__class__", f"{name}.dtype"]
            key += [f"_rt.strides({name})"] * strided
            shapes.append(f"{name}.shape")
            devices.append(f"{name}.device")
    # The stub sees to it that the others are on the same device.
    key += [f"{constant}.keys_devices and {each}" for each in devices[:1]]
    if strided or not devices or shapes_choose_binary(analysis):
        return [*key, *shapes, *[f"out is None or _rt.key_of(out{flag})"] * takes_out]
    if takes_out and len(analysis.outputs) == len(shapes) == 1:
        return [*key, f"out is None and {shapes[0]}"]
    return key + shapes * bool(analysis.outputs)


def _native_arguments(
    analysis: Analysis, pairs: list[tuple[Argument, str]], constant: str
) -> list[str]:
    """In the order of `Call.native_scalars`, and then the tensors."""
    scalars, lengths, tensors = [], [], []
    for index, (argument, name) in enumerate(pairs):
        type = argument.type
        spread = f"*{constant}.spread({index}, {name})"
        if type.kind is Kind.TENSOR and type.is_list:
            lengths.append(spread)
            tensors.append(f"*({name} or ())" if argument.optional else f"*{name}")
        elif type.kind is Kind.TENSOR:
            tensors.append(name)
        elif is_passed(analysis, argument):
            is_plain = not (argument.optional or type.is_list or type.record)
            scalars.append(name if is_plain else spread)
    return [*scalars, *lengths, *tensors]
