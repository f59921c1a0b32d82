import re
from pathlib import Path
from textwrap import dedent

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from opgen import SpecError
from opgen.spec.layout import canonical
from opgen.spec.source import Run, Source
from tests.support.commands import REPOSITORY
from tests.support.specs import OWN_KERNEL


def lay_out(text):
    return canonical(Source(Path("ops.yaml"), text, Run()))


def meaning(text):
    return repr(yaml.load(text, yaml.CBaseLoader))


def test_spacing_is_evened_out_and_all_else_stays():
    messy = """

        # Head.
        namespace :   'a'   
        ops :
        -   op : on      # Why.
            args : (Tensor x,
                    int n = 1)
            kernel: &k
                  # Inside.
                  param : [ x ,0x1,{a : 1.} ]
                  # Last.
        # Before b.
        -   op : b



            doc: |
                    One.

                      # Text.

            <<  :  *k"""  # noqa: W291
    assert lay_out(dedent(messy)) == dedent("""\
        # Head.
        namespace: 'a'
        ops:
          - op: on  # Why.
            args: (Tensor x,
              int n = 1)
            kernel: &k
              # Inside.
              param: [x, 0x1, {a: 1.}]
              # Last.

          # Before b.
          - op: b

            doc: |
              One.

                # Text.

            <<: *k
        """)


@pytest.mark.parametrize(
    "text",
    [
        OWN_KERNEL,
        OWN_KERNEL.replace("\n", "\r\n"),
        (REPOSITORY / "ops.yaml").read_text(encoding="utf-8"),
        "",
        "# Only a comment.\n",
        "- doc: >#Why.\n    Text.\n",
        "%YAML 1.1\n---\n- a\n...\n",
        "- doc: |+\n    Kept.\n\n- 大小: [\n    🙂,  # Why.\n    ]\n",
        '{\n  "ops": [\n    {"op": "f"}\n  ]\n}\n',
    ],
)
def test_a_canonical_file_is_left_alone(text):
    assert lay_out(text) == text


def test_a_file_of_bare_text_is_refused():
    with pytest.raises(SpecError, match="expected a list of entries"):
        lay_out(">\n  Text.")


def test_paddles_files_keep_their_meaning_and_comments(corpora):
    for name in ("ops.yaml", "sparse_ops.yaml", "op_compat.yaml"):
        text = (corpora / "paddle" / name).read_text(encoding="utf-8")
        result = lay_out(text)
        assert meaning(result) == meaning(text)
        assert re.findall(r"#.*\S", result) == re.findall(r"#.*\S", text)
        assert lay_out(result) == result != text


TEXT = st.text("ab #:-'\"\\\n\té", max_size=30)
VALUES = st.recursive(
    TEXT,
    lambda inner: st.lists(inner, max_size=3)
    | st.dictionaries(TEXT, inner, max_size=3),
)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    st.lists(VALUES, max_size=3),
    st.integers(2, 7),
    st.sampled_from([None, True, False]),
    st.sampled_from([None, "|", ">", "'", '"']),
)
def test_any_yaml_keeps_its_meaning_and_settles_at_once(value, indent, flow, style):
    text = yaml.safe_dump(
        value, indent=indent, width=20, default_flow_style=flow, default_style=style
    )
    result = lay_out(text)
    assert meaning(result) == meaning(text)
    assert lay_out(result) == result
