"""The one table of dtypes, and the modes that govern a cast between them."""

from typing import Literal, NamedTuple, get_args

Category = Literal["bool", "int", "uint", "float"]
RoundMode = Literal[
    "auto", "rint", "none", "round", "floor", "ceil", "trunc", "odd", "stochastic"
]
Overflow = Literal["auto", "saturate", "nonfinite", "wrap"]


class DType(NamedTuple):
    """An element type. Its `id` is stored in variant keys, so it never changes."""

    name: str
    id: int
    category: Category
    bits: int
    largest: float
    cpp: str
    # CUDA's own type for it, which is what a user's CUDA kernel is given.
    cuda: str | None = None
    has_infinity: bool = False
    has_nan: bool = False
    # For a type that packs two elements in a byte: the type of each.
    packs: str | None = None

    # A dtype stands for its name, so that `meta.dtype == "float16"` holds.
    def __eq__(self, other: object) -> bool:
        return self.name == (other.name if isinstance(other, DType) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return self.name

    @property
    def itemsize(self) -> int:
        """Bytes of storage. A narrow type takes a whole byte."""
        return (self.bits + 7) // 8

    @property
    def is_float(self) -> bool:
        return self.category == "float"


def _integer(id: int, category: Category, bits: int) -> DType:
    name = f"{category}{bits}"
    largest = (1 << (bits - (category == "int"))) - 1
    cpp = f"{name}_t" if bits >= 8 else f"opgen::{name}"
    return DType(name, id, category, bits, largest, cpp)


def _float(
    name: str,
    id: int,
    bits: int,
    largest: float,
    specials: Literal["ieee", "nan", "none"],
    cuda: str | None = None,
) -> DType:
    cpp = {"float64": "double", "float32": "float"}.get(name, f"opgen::{name}")
    infinity, nan = specials == "ieee", specials != "none"
    return DType(name, id, "float", bits, largest, cpp, cuda, infinity, nan)


def _packed(element: DType, id: int, cuda: str | None = None) -> DType:
    name = f"{element.name}_x2"
    return element._replace(
        name=name, id=id, cpp=f"opgen::{name}", cuda=cuda, packs=element.name
    )


_INT4 = _integer(9, "int", 4)
_FLOAT4 = _float("float4_e2m1fn", 22, 4, 6.0, "none", "__nv_fp4_e2m1")
_TABLE = (
    DType("bool", 0, "bool", 1, 1, "bool"),
    _integer(1, "int", 8),
    _integer(2, "int", 16),
    _integer(3, "int", 32),
    _integer(4, "int", 64),
    _integer(5, "uint", 8),
    _integer(6, "uint", 16),
    _integer(7, "uint", 32),
    _integer(8, "uint", 64),
    _INT4,
    _integer(10, "uint", 4),
    _float("float64", 11, 64, (2 - 2.0**-52) * 2.0**1023, "ieee"),
    _float("float32", 12, 32, (2 - 2.0**-23) * 2.0**127, "ieee"),
    _float("float16", 13, 16, 65504.0, "ieee", "__half"),
    _float("bfloat16", 14, 16, (2 - 2.0**-7) * 2.0**127, "ieee", "__nv_bfloat16"),
    _float("float8_e4m3fn", 15, 8, 448.0, "nan", "__nv_fp8_e4m3"),
    _float("float8_e5m2", 16, 8, 57344.0, "ieee", "__nv_fp8_e5m2"),
    _float("float8_e4m3fnuz", 17, 8, 240.0, "nan"),
    _float("float8_e5m2fnuz", 18, 8, 57344.0, "nan"),
    _float("float8_e8m0fnu", 19, 8, 2.0**127, "nan", "__nv_fp8_e8m0"),
    _float("float6_e2m3fn", 20, 6, 7.5, "none", "__nv_fp6_e2m3"),
    _float("float6_e3m2fn", 21, 6, 28.0, "none", "__nv_fp6_e3m2"),
    _FLOAT4,
    _packed(_INT4, 23),
    _packed(_FLOAT4, 24, "__nv_fp4x2_e2m1"),
)
DTYPES = {dtype.name: dtype for dtype in _TABLE}

# `float` and `int` are left out: NumPy and PyTorch disagree on their widths.
ALIASES = {
    "fp64": "float64",
    "f64": "float64",
    "double": "float64",
    "fp32": "float32",
    "f32": "float32",
    "fp16": "float16",
    "f16": "float16",
    "half": "float16",
    "bf16": "bfloat16",
    "fp8": "float8_e4m3fn",
    "e4m3": "float8_e4m3fn",
    "bf8": "float8_e5m2",
    "e5m2": "float8_e5m2",
    "e8m0": "float8_e8m0fnu",
    "fp4": "float4_e2m1fn",
    "short": "int16",
    "long": "int64",
}

ROUND_MODES: tuple[str, ...] = get_args(RoundMode)
OVERFLOWS: tuple[str, ...] = get_args(Overflow)


def find(name: str) -> DType | None:
    """The dtype with this name or alias."""
    return DTYPES.get(ALIASES.get(name, name))
