"""Paddle's own files, against what Paddle's own parser makes of them."""

import json

import pytest

from opgen import load

COUNTS = {
    "ops": 470,
    "backward": 345,
    "fused_ops": 80,
    "fused_backward": 10,
    "sparse_ops": 51,
}


def as_paddle_has_it(registry, name):
    inputs, attributes, outputs, runtime = registry[name]
    in_place = registry.get(f"{name}_") or registry[name]
    return {
        "name": name,
        "tensors": [[each.name, each.type_name, each.optional] for each in inputs],
        "attributes": [
            [name, f"{type}({data_type})" if data_type else type, default]
            for name, type, data_type, default in attributes
        ],
        "outputs": [[each.name, each.type_name] for each in outputs],
        "inplace": dict(in_place.runtime.inplace),
        "view": dict(runtime.view),
        "infer_meta_func": runtime.infer_meta_func,
        "infer_meta_param": list(runtime.infer_meta_param),
        "kernel_func": list(runtime.kernel_func),
        "kernel_param": list(runtime.kernel_param),
    }


def expected(corpora, file):
    text = (corpora / "paddle/expected" / f"{file}.jsonl").read_text(encoding="utf-8")
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize("file", COUNTS)
def test_every_entry_agrees_with_paddles_parser(corpora, file):
    registry = load(corpora / "paddle" / f"{file}.yaml")
    entries = expected(corpora, file)
    assert len(registry.spec.ops) == len(entries) == COUNTS[file]
    assert not registry.warnings
    written = {op.name for op in registry.spec.ops}
    for entry in entries:
        entry.pop("mutable_attributes", None)
        for key in ("infer_meta_param", "kernel_func", "kernel_param"):
            items = entry[key] or []
            entry[key] = [i if isinstance(i, str) else json.dumps(i) for i in items]
        found = as_paddle_has_it(registry, entry["name"])
        if f"{entry['name']}_" in written:
            found["inplace"] = dict(registry[entry["name"]].runtime.inplace)
        assert found == entry


def test_mutable_attributes_follow_the_compat_file(corpora):
    folder = corpora / "paddle"
    files = folder / "ops.yaml", folder / "backward.yaml"
    registry = load(*files, compat=folder / "op_compat.yaml")
    for entry in expected(corpora, "ops"):
        info = registry[entry["name"]]
        mutable = [each.name for each in info.inputs[info.input_tensor_number :]]
        assert mutable == entry["mutable_attributes"], entry["name"]
