"""One parameter of a space, and the field of a key that it fills."""

from collections import Counter
from collections.abc import Iterable, Mapping

from opgen import dtypes
from opgen.diagnostics import Span

Value = bool | int | float | str
Variant = Mapping[str, Value]

KEY_BITS = 64


class SpaceError(ValueError):
    """A faulty declaration. `span` is known where a `require` line is at fault."""

    def __init__(self, message: str, span: Span | None = None) -> None:
        super().__init__(message)
        self.span = span


def spell(value: Value) -> str:
    """A value as a spec writes it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


class Parameter:
    """Its values in order, and the code that a key stores for each.

    The code is the value's index, or the value itself for booleans and `by_value`.
    Where every value names a dtype, aliases give way to the dtypes' own names.
    """

    def __init__(
        self, values: Iterable[Value], bits: int | None = None, by_value: bool = False
    ) -> None:
        values = tuple(values)
        if not values:
            raise SpaceError("a parameter needs at least one value")
        kinds = set(map(type, values))
        if bool in kinds and len(kinds) > 1:
            raise SpaceError("a parameter cannot mix booleans with other values")
        self.is_boolean = kinds == {bool}
        self.is_dtype = kinds == {str} and all(dtypes.find(str(v)) for v in values)
        self.values = tuple(map(self._canonical, values)) if self.is_dtype else values
        self.by_value = by_value

        direct = by_value or self.is_boolean
        codes = map(self._own_code, self.values) if direct else range(len(values))
        self.codes = dict(zip(self.values, codes, strict=True))
        if len(self.codes) < len(values):
            [(twice, _)] = Counter(self.values).most_common(1)
            raise SpaceError(f"the value {spell(twice)} is declared twice")

        widest = max(self.codes.values())
        needed = max(widest.bit_length(), 1)
        self.bits = needed if bits is None else bits
        if self.bits < needed:
            what = f"storing {widest}" if direct else f"indexing {len(values)} values"
            raise SpaceError(f"{what} takes {needed} bits, but `bits` is {bits}")

    def find(self, value: object) -> Value | None:
        """The declared value that `value` stands for, if any."""
        if isinstance(value, bool) != self.is_boolean:
            return None
        if not isinstance(value, int | float | str):
            return next((each for each in self.values if each == value), None)
        value = self._canonical(value)
        return value if value in self.codes else None

    def _canonical(self, value: Value) -> Value:
        if self.is_dtype and isinstance(value, str):
            return dtypes.ALIASES.get(value, value)
        return value

    def _own_code(self, value: Value) -> int:
        if self.is_dtype:
            return dtypes.DTYPES[str(value)].id
        if isinstance(value, int) and value >= 0:
            return int(value)
        raise SpaceError(
            f"`encode: value` stores whole numbers from 0, or dtypes, but not {value}"
        )
