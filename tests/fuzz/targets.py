"""What `make fuzz` feeds. A target may refuse its input, but only with a diagnostic.

python -m tests.fuzz.targets spec -max_total_time=600
"""

import json
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.support.specs import OWN_KERNEL, write


def _build(folder, data):
    import opgen
    from opgen import emit

    with suppress(opgen.SpecError):
        registry = opgen.load(write(folder, data))
        for name, text in emit.render(registry, "generated").files.items():
            if name.endswith(".py") and not name.startswith("src/"):
                compile(text, name, "exec")


def spec(folder, data):
    _build(folder, data)


def schema(folder, data):
    _build(folder, json.dumps([{"schema": data.decode(errors="replace")}]).encode())


def expression(folder, data):
    """The first byte says which key of an entry the rest is given to."""
    text = data[1:].decode(errors="replace")
    infer_meta = {"shape": {"x": "(*rows, d)", "out": "(*rows, d)"}}
    backend = {"source": "k.cu", "grid": 1, "block": 1}
    kernel = {"cuda": backend}
    match data[0] % 6 if data else 0:
        case 0 | 1:
            infer_meta, kernel = {}, {"compute": text}
        case 2:
            infer_meta["require"] = text
        case 3:
            infer_meta["shape"]["w"] = text
        case 4:
            backend["template"] = [text]
        case 5:
            backend["param"] = [text]
    args = "(Tensor x, Tensor w, int n, float f, int[] ns, str s, DataType t, Tensor b=None)"
    entry = {"op": "f", "args": args, "output": "Tensor", "infer_meta": infer_meta}
    _build(folder, json.dumps([entry | {"kernel": kernel}]).encode())


_EXPRESSIONS = [
    "gelu(x @ (w * block_repeat(b, n)).T + b) if b is not None else f * x",
    "to(x / block_repeat(block_max(abs(x), n), n), t, floor, saturate) + ns[0]",
    "x.dtype in (float16, t) and aligned(x, 16) or s == 'a' and x.stride(d) > 2 ** n",
    "(*rows, 2 * k + n, _)",
    "gcd(d, 8) if n in (1, 2) else 16 // x.itemsize",
    "len(ns) + x.shape[-1] % -n << floor(f) if not x.shape == (*ns, 1) else largest(t)",
]
SEEDS = {
    spec: [
        OWN_KERNEL.encode(),
        *(Path(__file__).parents[2] / "ops.yaml").read_bytes().split(b"\n\n"),
    ],
    schema: [
        b"ns::f.g(Tensor(a!)[] x, Tensor? w=None, *, int[2] n=1, str s='a') -> (Tensor, int k)",
        b"f(Dict(str, Tensor) d, ScalarType t=float, Tensor(a -> *) v, ...) -> Tensor(a)[]",
    ],
    expression: [
        bytes([key]) + text.encode() for key in range(6) for text in _EXPRESSIONS
    ],
}


def main():
    import atheris

    with atheris.instrument_imports(include=["opgen"]):
        import opgen.emit.inference
        import opgen.emit.stub
        import opgen.semantics  # noqa: F401

    target = next(each for each in SEEDS if each.__name__ == sys.argv[1])
    with tempfile.TemporaryDirectory() as name:
        folder, corpus = Path(name), Path(name, "corpus")
        corpus.mkdir()
        for index, seed in enumerate(SEEDS[target]):
            (corpus / str(index)).write_bytes(seed)
        atheris.Setup(
            [sys.argv[0], str(corpus), *sys.argv[2:]], lambda d: target(folder, d)
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main()
