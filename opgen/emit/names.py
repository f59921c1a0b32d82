"""A spec's names as identifiers. One that a language has taken gets an underscore."""

import keyword
from collections.abc import Callable, Iterable
from itertools import count

# Those that generated Python uses beside the spec's own.
_PYTHON_TAKEN = frozenset(
    (*keyword.kwlist, "_rt", "_key", "_records", "_xp", "__debug__")
) | {"TypeError", "ValueError"}
_CPP_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t
    char16_t char32_t class compl concept const consteval constexpr constinit const_cast
    continue co_await co_return co_yield decltype default delete do double dynamic_cast
    else enum explicit export extern false float for friend goto if inline int long
    mutable namespace new noexcept not not_eq nullptr operator or or_eq private
    protected public register reinterpret_cast requires return short signed sizeof
    static static_assert static_cast struct switch template this thread_local throw true
    try typedef typeid typename typeof union unsigned using virtual void volatile
    wchar_t while xor xor_eq
"""
_CPP_IN_USE = """
    assert errno linux unix stdin stdout stderr opgen std checked stream guard rehearsal
    pass wide formula variant_key returned names caller workspace Real Whole Tile Fault
    int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t size_t dtype_id
    dtype_with_id keep reduce per_block per_element keeps_product
"""
_CPP_TAKEN = frozenset((_CPP_KEYWORDS + _CPP_IN_USE).split())


def python_name(name: str) -> str:
    return f"{name}_" if name in _PYTHON_TAKEN else name


def cpp_name(name: str) -> str:
    """A name in capitals may be a macro of any header that a kernel includes."""
    return f"{name}_" if name in _CPP_TAKEN or name.isupper() else name


class Speller:
    """Gives each name an identifier of its own. `fold` says which ones would clash."""

    def __init__(
        self,
        plain: Callable[[str], str],
        names: Iterable[str] = (),
        taken: Iterable[str] = (),
        fold: Callable[[str], str] = str,
    ) -> None:
        self._plain, self._fold = plain, fold
        self._taken = set(map(fold, taken))
        self._spelled: dict[str, str] = {}
        # A name that is an identifier as it stands has the first claim.
        for name in sorted(names, key=lambda name: " " in name or plain(name) != name):
            self(name)

    def __call__(self, name: str) -> str:
        if name.startswith("."):
            return self._plain(name[1:])
        if name not in self._spelled:
            self._spelled[name] = self.fresh(name)
        return self._spelled[name]

    def numbered(self, stem: str) -> str:
        free = (n for n in count(1) if self._fold(f"{stem}{n}") not in self._taken)
        return self.fresh(f"{stem}{next(free)}")

    def fresh(self, wish: str) -> str:
        """An identifier that stands for no name."""
        spelled = self._plain(wish.replace(" ", "_").replace(".", "_"))
        while self._fold(spelled) in self._taken:
            spelled += "_"
        self._taken.add(self._fold(spelled))
        return spelled
