"""Every key of a spec. The parser, `opgen fmt` and the JSON Schema all read these."""

from opgen.dtypes import OVERFLOWS, ROUND_MODES
from opgen.spec.fields import (
    ANYTHING,
    BOOLEAN,
    TEXT,
    Key,
    Table,
    either,
    list_of,
    map_of,
    one_or_more,
)

_TEXTS = one_or_more(TEXT)
_SIZES = either(TEXT, {**list_of(TEXT), "minItems": 1, "maxItems": 3})
_KEPT = Key("A key of Paddle's, kept as metadata.", ANYTHING)
_OLD_NAME = Key("The name, as older releases of Paddle give it.")


def _mode(doc: str, modes: tuple[str, ...]) -> Key:
    return Key(doc, either({"enum": list(modes)}, map_of({"enum": list(modes)})))


def _kept(*names: str) -> dict[str, Key]:
    return dict.fromkeys(names, _KEPT)


def metadata_keys(table: Table) -> frozenset[str]:
    return frozenset(name for name, key in table.keys.items() if key is _KEPT)


INFER_META = Table(
    "infer_meta",
    func=Key("A built-in rule, or module:function."),
    param=Key("What func is called with. Default: kernel.param.", _TEXTS),
    shape=Key("Each tensor's shape, or several shapes.", map_of(_TEXTS)),
    dtype=Key("Each tensor's dtypes, or what its dtype follows.", map_of(_TEXTS)),
    let=Key("Names for expressions.", map_of(TEXT)),
    require=Key("Conditions that every call must meet.", _TEXTS),
    **_kept("spmd_rule", "local_shape", "global_shape"),
)

_CALL = {
    "func": Key("The C++ function. Default: the op's name."),
    "param": Key("What the function is called with.", _TEXTS),
    "template": Key("The function's template arguments.", _TEXTS),
}
_WHEN = Key("The condition under which this runs.")
_CUDA_SIZES = {
    "grid": Key("Blocks, in up to three dimensions. Omit for a host launcher.", _SIZES),
    "block": Key("Threads in a block, in up to three dimensions.", _SIZES),
    "cluster": Key("Blocks in a cluster, in up to three dimensions.", _SIZES),
    "shared_memory": Key("Bytes of dynamic shared memory."),
    "cooperative": Key("Launch cooperatively, for grid-wide barriers.", BOOLEAN),
    "programmatic_stream_serialization": Key("Allow a dependent launch.", BOOLEAN),
}
CPU_LAUNCH = Table("a CPU launch", when=_WHEN, **_CALL)
CUDA_LAUNCH = Table("a CUDA launch", when=_WHEN, **_CALL, **_CUDA_SIZES)
ARCH = Table(
    "arch",
    min=Key("The oldest compute capability that the kernel runs on, such as 80."),
    max=Key("The newest compute capability that the kernel runs on."),
)


def _backend(title: str, launch: Table, **more: Key) -> Table:
    return Table(
        title,
        source=Key("The kernel's source files.", _TEXTS),
        **launch.keys,
        launches=Key("Several launches, run in order.", list_of(launch.schema)),
        workspace=Key("Bytes of scratch memory, which param passes as workspace."),
        **more,
        include_dirs=Key("Folders to search for headers.", _TEXTS),
        flags=Key("More compiler flags.", _TEXTS),
        torch_headers=Key("Put PyTorch's headers on the include path.", BOOLEAN),
        space=Key("Compile-time parameters.", {"$ref": "#/definitions/space"}),
    )


CPU = _backend("the cpu back end", CPU_LAUNCH)
CUDA = _backend(
    "the cuda back end", CUDA_LAUNCH, arch=Key("A range of architectures.", ARCH.schema)
)

KERNEL = Table(
    "kernel",
    compute=Key("A formula, or one for each output.", either(TEXT, map_of(TEXT))),
    round_mode=_mode("How compute's result is rounded.", ROUND_MODES),
    overflow=_mode("What becomes of a result that is out of range.", OVERFLOWS),
    python=Key("A Python kernel, as module:function."),
    **{**_CALL, "func": Key("The kernel's function, or functions.", _TEXTS)},
    data_type=Key("The arguments whose dtypes choose the kernel.", _TEXTS),
    types=Key("From a dtype to another C++ type of the same size.", map_of(TEXT)),
    strided=Key("Each tensor's dimensions that may have any stride.", map_of(_TEXTS)),
    align=Key("Each tensor's alignment, in bytes.", map_of(TEXT)),
    copy=Key("The tensors that may be copied to fit: a list, true or false.", _TEXTS),
    may_alias=Key(
        "Groups of tensors that may share elements.",
        either(one_or_more(_TEXTS), map_of(_TEXTS)),
    ),
    cuda=Key("The CUDA back end.", CUDA.schema),
    cpu=Key("The CPU back end.", CPU.schema),
    **_kept("backend", "layout", "force_backend", "use_gpudnn", "use_cudnn"),
    # Older releases of Paddle misplace or misspell these, and ignore them.
    **_kept("dtype", "data_transform", "optional", "backward"),
)

_RANGE = {**list_of(TEXT), "minItems": 2, "maxItems": 2}
SAMPLE = Table(
    "a sample",
    range=Key("From the first up to, but not including, the second.", _RANGE),
    unique=Key("No value twice.", BOOLEAN),
    values=Key("The values to draw from.", _TEXTS),
    generator=Key("A function that makes the value, as module:function."),
)

FORWARD_NAMES = ("op", "api", "sparse_api", "strings_api")
BACKWARD_NAMES = ("backward_op", "backward_api", "sparse_bw_api")
ENTRY = Table(
    "an entry",
    op=Key("The op's name, or name.overload."),
    backward_op=Key("The name of an op that computes gradients."),
    **dict.fromkeys(FORWARD_NAMES[1:] + BACKWARD_NAMES[1:], _OLD_NAME),
    schema=Key("A PyTorch schema, which stands for op, args and output."),
    namespace=Key("This op's PyTorch namespace."),
    doc=Key("What the op does."),
    forward=Key("The signature of the op whose gradients this computes."),
    args=Key("The arguments, as in (Tensor x, float eps=1e-5)."),
    output=Key("The outputs, as in Tensor(out).", either(TEXT, {"type": "null"})),
    optional=Key("The arguments and outputs that may be None.", _TEXTS),
    intermediate=Key("The outputs that only the backward op needs.", _TEXTS),
    no_need_buffer=Key("The tensors whose data is never read.", _TEXTS),
    support_tensor=Key("The attributes that also take a tensor.", _TEXTS),
    inplace=Key("(input -> output) pairs, which add the op name_.", _TEXTS),
    view=Key("(input -> output) pairs that share storage.", _TEXTS),
    side_effects=Key("The op acts beyond its outputs and arguments.", BOOLEAN),
    infer_meta=Key("Shapes and dtypes.", INFER_META.schema),
    kernel=Key("What computes the op.", KERNEL.schema),
    invoke=Key("A call of another op, which stands for a kernel."),
    backward=Key("The backward_op that computes the gradients."),
    reference=Key("A Python function to test against, as module:function."),
    sample=Key(
        "How to make valid values for an argument.",
        map_of(either(SAMPLE.schema, _RANGE, TEXT)),
    ),
    padding_free=Key("The GEMM operands that are stored padded, for tuning.", _TEXTS),
    **_kept("traits", "interfaces", "data_transform", "composite"),
    **_kept("support_dygraph_mode", "python_api"),
)

SETTINGS = Table(
    "a spec",
    namespace=Key("The ops' PyTorch namespace. Default: the output folder's name."),
    include=Key("More spec files.", _TEXTS),
    compat=Key("Paddle's op_compat.yaml."),
    templates=Key("A folder that overrides or adds templates."),
    types=Key("Frozen records of scalars.", map_of(either(_TEXTS, map_of(TEXT)))),
    ops=Key("The entries.", list_of({"$ref": "#/definitions/entry"})),
)
