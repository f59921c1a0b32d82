import json

import pytest

from opgen.runtime.tuning.calls import Layout, Signature
from tests.support.tuning import call_of


def test_a_key_is_this_text_in_any_process():
    call = Signature(
        "linear",
        {"x": Layout.of("float16", [2, 3]), "bias": None},
        {"dtype": "int8"},
        padding_free={"x": False, "weight": True},
    )
    assert call.key == (
        '{"attributes": {"dtype": "int8"}, "op": "linear", '
        '"padding_free": {"weight": true, "x": false}, "tensors": {"bias": null, '
        '"x": {"dtype": "float16", "shape": [2, 3], "strides": [3, 1]}}, "tf32": false}'
    )
    assert Signature.from_json(json.loads(call.key)) == call


def test_strides_that_address_nothing_are_no_part_of_a_key():
    assert call_of(1, 4, strides=(99, 1)).key == call_of(1, 4).key
    assert call_of(0, 4, strides=(0, 0)).key == call_of(0, 4).key


def test_calls_that_differ_have_different_keys():
    calls = [
        call_of(2, 4),
        call_of(4, 2),
        call_of(2, 4, strides=(1, 2)),
        call_of(2, 4, dtype="int32"),
        *(call_of(2, 4, mode=each) for each in (1, True, "1", None, [1])),
        Signature("scale", call_of(2, 4).tensors, tf32=True),
        Signature("scale", call_of(2, 4).tensors, padding_free={"x": True}),
    ]
    assert len({call.key for call in calls}) == len(calls)


@pytest.mark.parametrize(
    "change", [{"dtype": "real"}, {"shape": [-1]}, {"shape": [1.5]}, {"strides": []}]
)
def test_a_tensor_that_cannot_exist_is_refused(change):
    data = call_of(4).to_json()
    data["tensors"]["x"] |= change
    with pytest.raises(ValueError, match="a tensor needs"):
        Signature.from_json(data)
