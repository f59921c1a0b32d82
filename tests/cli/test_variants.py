import json

import pytest

from opgen.cli import main

SPACE = """
params: {tile: [8, 16, 32], split: [false, true], mode: [fast]}
select:
  - {tile: [8], split: [false], mode: all, tags: {deterministic: true}}
  - {tile: [16, 32], split: all, mode: all}
require: [tile < 32 or not split, n % tile == 0]
"""
GEMM = """
- op: product
  args: (Tensor a, Tensor b)
  output: Tensor(out)
  kernel:
    compute: a @ b
"""


@pytest.fixture
def variants(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *words):
        (tmp_path / "s.yaml").write_text(text)
        status = main(["variants", "s.yaml", *words])
        return status, "".join(capsys.readouterr())

    return run


def test_a_space_is_listed_with_keys_tags_and_reasons(variants):
    status, text = variants(SPACE)
    assert status == 0
    assert text.splitlines() == [
        "s.yaml: 4 legal of 6 combinations",
        "  in every variant: mode=fast",
        "  key  variant",
        "    0  tile=8,split=false  [deterministic=true]",
        "    1  tile=16,split=false",
        "    5  tile=16,split=true",
        "    2  tile=32,split=false",
        "  pruned 1: tile < 32 or not split",
        "  pruned 1: in no `select` group",
        "  checked on each call: n % tile == 0",
    ]


def test_json_holds_the_same(variants):
    [listing] = json.loads(variants(SPACE, "--json")[1])
    assert [each["key"] for each in listing["variants"]] == [0, 1, 5, 2]
    assert listing["variants"][2]["params"] == {
        "tile": 16,
        "split": True,
        "mode": "fast",
    }


def test_an_empty_space_is_an_error_that_gives_the_reasons(variants):
    status, text = variants("{params: {n: [1, 2]}, require: [n > 5]}")
    assert status == 1
    assert "s.yaml:1:1: error" in text
    assert "n > 5 (2)" in text


def test_a_gemm_lists_the_built_in_spaces(variants):
    titles = [each["title"] for each in json.loads(variants(GEMM, "--json")[1])]
    assert titles == ["product on cpu", "product on cuda, sm_90a"]
    status, text = variants(GEMM, "prodcut")
    assert status == 1
    assert "'product'" in text


def test_an_oversized_tile_is_pruned_with_the_bytes_and_the_limit(variants):
    params = "{tile_m: [128, 256], tile_n: [128], tile_k: [128], stages: [2, 4]}"
    status, text = variants(
        f"{GEMM}    cuda: {{space: {{params: {params}}}}}", "product"
    )
    assert status == 0
    assert "2 legal of 4" in text and "stages=4" not in text
    assert "needs 411,648 bytes of shared memory" in text and "232,448" in text


@pytest.mark.parametrize("words", [(), ("--target", "sm_80")])
def test_what_a_config_loses_is_said(variants, corpora, words):
    status, text = variants(f"file: {corpora / 'ck' / 'flat.json'}", *words)
    assert status == 0
    assert "dropped scheduler" in text
