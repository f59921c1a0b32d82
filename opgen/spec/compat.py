"""Paddle's `op_compat.yaml`, for the attributes that also take a tensor."""

from opgen.spec import readers
from opgen.spec.compose import compose
from opgen.spec.source import Source
from opgen.spec.tree import List, Map, Tree


def read_compat(source: Source) -> dict[str, set[str]]:
    """Each op's mutable attributes. Of two entries for an op, the first wins."""
    # Paddle's own files repeat keys here.
    tree = compose(source, allow_duplicates=True)
    if tree and not isinstance(tree, List):
        raise tree.error(f"a compat file is a list of entries, not {tree.description}")
    found: dict[str, set[str]] = {}
    for name, attributes in readers.each(tree, _entry) if tree else ():
        found.setdefault(name, attributes)
    return found


def _entry(tree: Tree) -> tuple[str, set[str]]:
    values = readers.mapping(tree, "a compat entry").values
    name = values.get("op") or values.get("api")
    if not name:
        raise tree.error("a compat entry needs the key 'op'")
    attributes = {
        attribute
        for key in ("scalar", "int_array")
        if key in values and not values[key].is_null
        for attribute, options in readers.mapping(values[key], key).values.items()
        if isinstance(options, Map) and _takes_a_tensor(options)
    }
    # `reshape (reshape2)` also gives the name that the op once had.
    return readers.text(name).partition("(")[0].strip(), attributes


def _takes_a_tensor(options: Map) -> bool:
    values = options.values
    if "tensor_name" in values or "tensors_name" in values:
        return True
    return "support_tensor" in values and readers.boolean(values["support_tensor"])
