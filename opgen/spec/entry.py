"""One entry of a spec, as an `Op`."""

from collections.abc import Collection, Mapping

from opgen.spec import keys, readers
from opgen.spec.aliases import read_aliases
from opgen.spec.checks import check_params, check_runnable
from opgen.spec.fields import Fields, Table
from opgen.spec.infer_meta import read_infer_meta
from opgen.spec.kernel import has_body, read_kernel
from opgen.spec.marks import apply_marks
from opgen.spec.model import Alias, Forward, InferMeta, Op, Record, Word
from opgen.spec.pieces import Piece
from opgen.spec.sample import read_samples
from opgen.spec.schema import Schema, parse_schema
from opgen.spec.scope import Scope
from opgen.spec.signature import Signatures, check_unique
from opgen.spec.source import Run
from opgen.spec.tree import Scalar, Tree

_NAME_KEYS = frozenset(keys.FORWARD_NAMES + keys.BACKWARD_NAMES)
_BACKWARD_KEYS = frozenset(("forward", *keys.BACKWARD_NAMES))
_DELEGATED = frozenset(("infer_meta", "inplace", "view"))
_METADATA = {
    table: keys.metadata_keys(table)
    for table in (keys.ENTRY, keys.INFER_META, keys.KERNEL)
}
_NO_INFER_META = InferMeta()


class Entries:
    """Reads the entries of one run."""

    def __init__(
        self,
        run: Run,
        records: Mapping[str, Record],
        compat: Mapping[str, Collection[str]],
    ) -> None:
        self.run = run
        self.compat = compat
        self.args = Signatures(run, records)
        self.schemas = Signatures(run, records, in_schema=True)

    def read(self, tree: Tree, namespace: str | None) -> Op:
        """Reports every fault, and gives as much of the op as could be read."""
        fields = Fields(tree, keys.ENTRY)
        head, scope = self._head(fields)
        arguments, outputs = apply_marks(
            fields, head, scope, self.compat.get(scope.op, ())
        )
        metadata = _metadata(fields, keys.ENTRY)
        if "kernel" not in fields and ("invoke" in fields or "composite" in fields):
            # As in Paddle, the op that such an entry calls decides these.
            for key in sorted(_DELEGATED & fields.values.keys()):
                metadata[key] = fields.values.pop(key).plain()
        infer_meta, kernel, is_runnable = _NO_INFER_META, None, False
        if part := _part(fields, "infer_meta", keys.INFER_META, metadata):
            infer_meta = read_infer_meta(part, scope)
        if part := _part(fields, "kernel", keys.KERNEL, metadata):
            kernel, is_runnable = read_kernel(part, scope), has_body(part)
        forward = fields.get("forward", lambda t: self._forward(t, is_runnable), None)
        op = Op(
            head.name.text,
            head.name.span,
            arguments,
            outputs,
            doc=fields.get("doc", readers.text, "").strip(),
            namespace=_own_namespace(fields, head) or namespace,
            schema=head.text or None,
            infer_meta=infer_meta,
            kernel=kernel,
            inplace=_pairs(fields, "inplace", head.inplace, scope),
            view=_pairs(fields, "view", head.view, scope),
            backward=fields.get("backward", readers.word, None),
            forward=forward,
            is_backward=not _BACKWARD_KEYS.isdisjoint(fields.values),
            invoke=fields.get("invoke", _invoke, None),
            reference=fields.get("reference", readers.function, None),
            sample=fields.get("sample", lambda t: read_samples(t, scope), ()),
            side_effects=fields.get("side_effects", readers.boolean, False),
            padding_free=fields.get("padding_free", lambda t: _operands(t, scope), ()),
            metadata=metadata,
        )
        check_params(op, scope)
        if is_runnable and scope.is_whole:
            check_runnable(op, scope)
        return op

    def _head(self, fields: Fields) -> tuple[Schema, Scope]:
        """The name and signature, from `schema` or from `op`, `args` and `output`."""
        name_keys = [key for key in fields.values if key in _NAME_KEYS]
        for key in name_keys[1:]:
            fields.refuse(key, f"cannot stand beside {name_keys[0]!r}")
        name = fields.get(name_keys[0], _op_name, None) if name_keys else None
        head = Schema(None, name or Word("", fields.tree.span), (), (), (), (), "")
        errors = self.run.error_count
        if "schema" in fields:
            head = fields.get("schema", self._schema, head)
            for key in ("args", "output"):
                fields.refuse(key, "cannot stand beside 'schema'")
            if name and name.text != head.name.text:
                fields.refuse(
                    name_keys[0], f"differs from the schema's {head.name.text!r}"
                )
        else:
            if not name_keys:
                fields.require(
                    "backward_op" if "forward" in fields else "op", "an entry"
                )
            fields.require("args", f"the entry {name.text!r}" if name else "an entry")
            arguments = fields.get("args", lambda t: self.args.args(Piece.of(t)), ())
            outputs = fields.get("output", lambda t: self.args.outputs(Piece.of(t)), ())
            head = Schema(None, head.name, arguments, outputs, (), (), "")
        check_unique(head.outputs, "output", self.run)
        # An unknown key may be the missing half of the signature, misspelled.
        may_lack_half = fields.unknown and not (head.arguments and head.outputs)
        is_whole = self.run.error_count == errors and not may_lack_half
        text = None if is_whole else _signature_text(fields)
        return head, Scope(self.run, head.name.text, head.arguments, head.outputs, text)

    def _schema(self, tree: Tree) -> Schema:
        return parse_schema(Piece.of(tree), self.schemas)

    def _forward(self, tree: Tree, is_strict: bool) -> Forward | None:
        """Paddle lets faults here pass, so on a declared-only op they are warnings."""
        if is_strict:
            return self.args.forward(Piece.of(tree))
        with self.run.lenient():
            errors = self.run.error_count
            forward = self.args.forward(Piece.of(tree))
            if self.run.error_count == errors:
                return forward
        return None


def _signature_text(fields: Fields) -> str:
    values = fields.tree.values
    parts = (values.get(key) for key in ("schema", "args", "output", *fields.unknown))
    return " ".join(["out", *(part.text for part in parts if isinstance(part, Scalar))])


def _op_name(tree: Tree) -> Word:
    found = readers.word(tree)
    if not readers.is_op_name(found.text):
        raise tree.error(f"{found.text!r} is not a valid name", readers.NAME_RULE)
    return found


def _own_namespace(fields: Fields, head: Schema) -> str | None:
    own = fields.get("namespace", readers.name, None)
    if own and head.namespace not in (None, own.text):
        fields.refuse("namespace", f"differs from the schema's {head.namespace!r}")
    return own.text if own else head.namespace


def _pairs(
    fields: Fields, key: str, from_schema: tuple[Alias, ...], scope: Scope
) -> tuple[Alias, ...]:
    if key not in fields:
        return from_schema
    listed = fields.get(key, lambda tree: read_aliases(tree, key, scope), ())
    return tuple({pair.output: pair for pair in from_schema + listed}.values())


def _operands(tree: Tree, scope: Scope) -> tuple[Word, ...]:
    words = readers.words(tree)
    return scope.known("padding_free", words, scope.inputs, "a tensor argument")


def _invoke(tree: Tree) -> Word:
    found = readers.word(tree)
    callee, opening, _ = found.text.partition("(")
    if not (opening and found.text.rstrip(";").endswith(")") and callee.strip()):
        raise tree.error("invoke is a call", "as in scale(x, 2.0)")
    return found


def _metadata(fields: Fields, table: Table) -> dict[str, object]:
    kept = _METADATA[table]
    return {key: tree.plain() for key, tree in fields.values.items() if key in kept}


def _part(
    fields: Fields, key: str, table: Table, metadata: dict[str, object]
) -> Fields | None:
    """A nested mapping. Its metadata joins the entry's, as `kernel.layout` does."""
    part = fields.get(key, lambda tree: Fields(tree, table), None)
    if part:
        for name, value in _metadata(part, table).items():
            metadata[f"{key}.{name}"] = value
    return part
