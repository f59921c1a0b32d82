"""An entry whose keys are well formed, but mean nothing, gets a located error."""

import contextlib
import random

import pytest

import opgen
from opgen import SpecError, emit
from opgen.resources import STARTER_SPEC
from tests.support.specs import OWN_KERNEL, entry, text_at, write

SHAPED = '{shape: {x: "(n, d)", out: "(n, d)"}}'


def computed(line, args="(Tensor x, Tensor w, Tensor b=None, float f=1)"):
    return entry(args, kernel=f"{{compute: '{line}'}}")


def native(kernel="", infer_meta=SHAPED, **signature):
    return entry(
        **signature,
        infer_meta=infer_meta,
        kernel=f"{{cpu: {{source: k.cc}}, {kernel}}}",
    )


@pytest.mark.parametrize(
    ("text", "at", "message"),
    [
        (computed("rleu(x)"), "rleu", "did you mean 'relu'"),
        (computed("x + y"), "y", "'y' is not an argument"),
        (computed("f * b"), "b", "may be None"),
        (computed("x @ w @ w"), "x @ w", "at most one '@'"),
        (computed("relu(x) @ w"), "relu", "an operand of '@' is a tensor"),
        (computed("x.T + w"), "x.T", "only for an operand of '@'"),
        (computed("x << f"), "f", "must be an integer"),
        (computed("to(x, flaot16)"), "flaot16", "did you mean 'float16'"),
        (computed("clamp(x, 1)"), "clamp", "takes 3 arguments, not 2"),
        (computed("block_max(x, 2) + block_max(w, 4)"), "block_max(w", "one size"),
        (computed("f"), "'f'", "reads no tensor"),
        (native(infer_meta="{}"), "Tensor(out)", "nothing gives the shape of 'out'"),
        (
            native(infer_meta='{shape: {x: "(a * b,)", out: "()"}}'),
            "(a * b",
            "do not settle",
        ),
        (
            native(infer_meta="{func: UnchangedInferMtea}"),
            "Unch",
            "'UnchangedInferMeta'",
        ),
        (native("template: [d]"), "d]", "no finite set of values"),
        (native("strided: {x: [m]}"), "m]", "has no 'm'"),
        (native("align: {x: 12}"), "12", "a power of two"),
        (native("param: [x.stride(k)]"), "k)", "has no 'k'"),
    ],
)
def test_a_fault_is_located(tmp_path, text, at, message):
    with pytest.raises(SpecError, match=message) as caught:
        opgen.load(write(tmp_path, text))
    found = text_at(caught.value.diagnostics[0].span)
    assert at in found[: len(at) + 12] or found[:3] in at


@pytest.mark.parametrize(
    "spec", [OWN_KERNEL, STARTER_SPEC.read_text()], ids=["own", "standard"]
)
def test_a_spec_with_words_swapped_builds_or_gets_a_diagnostic(tmp_path, spec):
    rng, built = random.Random(0), 0
    words = spec.replace(",", " ,").replace("(", "( ").replace(")", " )").split(" ")
    places = [i for i, word in enumerate(words) if word and not {*word} & {*":\n"}]
    for _ in range(150):
        changed = list(words)
        changed[rng.choice(places)] = words[rng.choice(places)]
        text = (
            " ".join(changed).replace(" ,", ",").replace("( ", "(").replace(" )", ")")
        )
        with contextlib.suppress(SpecError):
            files = emit.render(opgen.load(write(tmp_path, text)), "generated").files
            built += all(
                compile(v, k, "exec") for k, v in files.items() if k[-3:] == ".py"
            )
    assert built > 10
