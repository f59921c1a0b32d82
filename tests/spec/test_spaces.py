import json

import pytest

import opgen
from benchmarks.spaces import GFX942_RULES


@pytest.fixture
def load(tmp_path):
    def load(text, name="space.yaml"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return opgen.load_space(tmp_path / name)

    return load


def faults(load, *arguments):
    with pytest.raises(opgen.SpecError) as caught:
        load(*arguments)
    return caught.value.diagnostics


def test_every_form_of_values_is_read_in_order(load):
    space = load("""
params:
  tile: {min: 64, max: 256, step: 64, exclude: [192]}
  stages: {values: [8], ranges: [[2, 4], [10, 20, 5]]}
  word: [rows, "7", 0x10, -1, 0.5, on]
  alone: 3
""")
    assert space.params == {
        "tile": (64, 128, 256),
        "stages": (2, 3, 4, 10, 15, 20, 8),
        "word": ("rows", "7", 16, -1, 0.5, "on"),
        "alone": (3,),
    }


@pytest.mark.parametrize(
    ("params", "variant", "key"),
    [
        ("{t: [512, 32, 8], f: [false, true]}", {"t": 8, "f": True}, 0b1_10),
        (
            "{v: {values: [9, 200], bits: 8, encode: value},"
            " n: {ranges: [[1, 3]], values: [0], bits: 4}, f: [true]}",
            {"v": 200, "n": 0, "f": True},
            0x1_3_C8,
        ),
        (
            "{low: {values: [1, 2], bits: 60}, top: {values: [15], encode: value}}",
            {"low": 2, "top": 15},
            0xF000_0000_0000_0001,
        ),
        (
            "{all: {values: [0xFFFFFFFFFFFFFFFF], encode: value}}",
            {"all": 2**64 - 1},
            2**64 - 1,
        ),
    ],
)
def test_a_key_packs_the_first_parameter_lowest(load, params, variant, key):
    space = load(f"params: {params}")
    assert space.encode(variant) == key
    assert space.decode(key) == variant


def test_select_is_the_union_of_its_groups(load):
    space = load("""
params: {tile: [64, 128, 256], stages: {min: 2, max: 4}}
select:
  - {tile: [64], stages: all, tags: {deterministic: true}}
  - {stages: {ranges: [[2, 3]]}, tile: {min: 64, max: 256, step: 192}}
require: [tile * stages < 768]
""")
    assert [tuple(v.values()) for v in space] == [(64, 2), (64, 3), (64, 4), (256, 2)]
    assert space.tags({"tile": 64, "stages": 2}) == {"deterministic": True}
    with pytest.raises(ValueError, match="not a legal variant"):
        space.encode({"tile": 128, "stages": 2})


def test_a_rule_may_name_a_dtype_by_any_spelling(load):
    space = load("""
params: {t: [fp16, bf16, fp32, int8]}
require: ['t != "half"', t != bfloat16, t != f32]
""")
    assert list(space) == [{"t": "int8"}]
    assert not space.per_call


@pytest.mark.parametrize(
    ("text", "at", "message"),
    [
        ("params: {n: {ranges: [[0, 3], [3, 4]]}}", "{ranges", "3 is declared twice"),
        ("params: {n: {ranges: [[5, 4]], values: [1]}}", "5", "reversed"),
        ("params: {n: {min: 1, max: 4, step: 0}}", "0", "step must be positive"),
        ("params: {n: {min: 1, max: 1, exclude: [1]}}", "[1]", "no value is left"),
        ("params: {n: {min: 1}}", "{min", "needs the key 'max'"),
        ("params: {n: []}", "[]", "at least one value"),
        ("params: {n: [1, true]}", "[1", "cannot mix"),
        ("params: {n: {min: 1, max: 9, bits: 3}}", "{min", "9 values takes 4 bits"),
        ("params: {n: {values: [16], bits: 4, encode: value}}", "{val", "takes 5 bits"),
        ("params: {n: {values: [-1], encode: value}}", "{val", "whole numbers"),
        ("params: {n: {values: [1], bits: 64}, f: [true]}", "params", "take 65"),
        ("params: {n: {values: [1], bist: 2}}", "bist", "unknown key"),
        ("params: {n: {min: 0, max: 9999999999999}}", "99", "10^9 combinations"),
        ("{params: {n: [1]}, select: [{n: [2]}]}", "[2]", "not a declared value"),
        ("{params: {n: [1]}, select: [{n: all, q: 1}]}", "q:", "not a parameter"),
        ("{params: {n: [1], m: [1]}, select: [{n: 1}]}", "{n: 1}", "leaves out 'm'"),
        ("{params: {n: [1]}, select: []}", "[]", "no group"),
        ("{params: {stages: [1]}, require: [stagse > 1]}", "stagse", "not a parameter"),
        ("{params: {n: [1]}, require: [mni(n)]}", "mni", "unknown function"),
        ("{params: {n: [0]}, require: [4 % n == 0]}", "4 %", "n=0"),
        ("{params: {n: [1, 2]}, require: [n > 2]}", "{params", "n > 2 (2)"),
        ("require: [true]", "require", "needs `params`"),
        ("file: space.yaml", "file", "cannot be used"),
        ("file: gone.json", "gone", "cannot read"),
        ("", "", "empty"),
    ],
)
def test_a_faulty_space_gets_a_located_error(load, text, at, message):
    [fault] = faults(load, text)
    assert message in fault.message
    assert (fault.span.line, fault.span.column) == (1, text.index(at) + 1)


def test_one_run_reports_every_fault(load):
    assert len(faults(load, "params: {a: [], b: [1, 1], c: {min: 2, max: 1}}")) == 3


def config():
    parts = ("tile", "warp", "warp_tile")
    tiles = {f"{part}_{axis}": {"values": [2]} for part in parts for axis in "mnk"}
    traits = {name: {"values": ["x"]} for name in ("pipeline", "scheduler", "epilogue")}
    pads = {f"pad_{axis}": {"values": [False]} for axis in "mnk"}
    return {"tile_config": tiles, "trait_config": traits | pads}


def test_params_beside_a_file_override_it_in_place(load, tmp_path):
    text = json.dumps(config() | {"k_block_per_cu": 1}, indent="\t")
    (tmp_path / "ck.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    space = load("{file: ck.json, params: {more: [1], tile_n: [4, 8]}}")
    assert list(space.params)[:2] == ["tile_m", "tile_n"]
    assert [each["tile_n"] for each in space] == [4, 8]
    assert "k_block_per_cu" in space.notes[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"tile_k": {', '"tile_k" {', "invalid JSON"),
        ("false", "false,", "invalid JSON"),
        ('"tile_k"', '"tile_kk"', "needs the field 'tile_k'"),
        ('"trait_config"', '"traits"', "needs the section 'trait_config'"),
        ('"tile_m": {', '"tile_m": {"min": 1, "max": 2, "step": 0,', "step"),
        ('"tile_m": {', '"tile_m": {"exclude": [2],', "no value is left"),
    ],
)
def test_a_faulty_config_gets_a_located_error(load, old, new, message):
    text = json.dumps(config(), indent=1).replace(old, new, 1)
    [fault] = faults(load, text, "ck.json")
    assert message in fault.message
    assert fault.span.file.endswith("ck.json")


@pytest.mark.parametrize(
    ("name", "combinations", "legal"),
    [
        ("with_problem", 17_280, 230),
        ("ranges", 65_610, 562),
        ("persistent", 19_440, 464),
        ("no_problem", 38_880, 344),
        ("flat", 16, 12),
    ],
)
def test_real_configs_give_the_known_counts(load, corpora, name, combinations, legal):
    path = corpora / "ck" / f"{name}.json"
    assert len(opgen.load_space(path)) == combinations
    space = load(json.dumps({"file": str(path), "require": GFX942_RULES}))
    assert len(space) == legal
    assert "pad_m" in space.params


def test_a_config_with_nothing_legal_gives_the_reasons(load, corpora):
    path = corpora / "ck" / "single_fp8.json"
    [fault] = faults(load, json.dumps({"file": str(path), "require": GFX942_RULES}))
    assert "warp_tile_k) in" in fault.message
