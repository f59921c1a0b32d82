import itertools
import math
import pickle
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opgen.dtypes import DTYPES
from opgen.space import Group, Parameter, Space, SpaceError, sieve

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

RULES = [
    "a % b == 0",
    "a + b + c + d < 14",
    "(a, d) not in [(1, 1), (2, 3)]",
    "c != 3 and a % (c - 3) == 0 or d > 2",
    "d == 2 or b * c <= (12 if a > 3 else 20)",
    "max(a, c) - min(b, d) != 1",
    "b < 6",
]
axes = st.lists(st.integers(1, 7), min_size=1, max_size=6, unique=True)


@st.composite
def declarations(draw):
    params = {name: draw(axes) for name in "abcd"}
    subsets = {
        name: st.lists(st.sampled_from(values), min_size=1, unique=True)
        for name, values in params.items()
    }
    groups = draw(st.lists(st.fixed_dictionaries(subsets), max_size=3))
    return params, groups, draw(st.lists(st.sampled_from(RULES), unique=True))


def by_brute_force(params, groups, rules):
    products = (itertools.product(*map(g.get, params)) for g in groups or [params])
    selected = dict.fromkeys(itertools.chain(*products))
    legal, pruned = [], Counter()
    for row in selected:
        variant = dict(zip(params, row, strict=True))
        if broken := next((r for r in rules if not eval(r, {}, variant)), None):
            pruned[broken.replace("[", "(").replace("]", ")")] += 1
        else:
            legal.append(variant)
    total = math.prod(map(len, params.values()))
    pruned["in no `select` group"] = total - len(selected)
    return legal, +pruned


@seeded
@given(declarations(), st.sampled_from([2, 16, 1 << 16]))
def test_variants_and_pruned_counts_agree_with_brute_force(declaration, block):
    params, groups, rules = declaration
    legal, pruned = by_brute_force(params, groups, rules)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sieve, "_BLOCK", block)
        if not legal:
            with pytest.raises(SpaceError, match="no legal variant"):
                Space(params, map(Group, groups), rules)
            return
        space = Space(params, map(Group, groups), rules)
    assert list(space) == legal
    assert len(space) == len(legal)
    assert space.pruned == pruned


@st.composite
def parameters(draw):
    kinds = st.booleans(), st.integers(0, 300), st.sampled_from(sorted(DTYPES))
    values = draw(
        st.lists(draw(st.sampled_from(kinds)), min_size=1, max_size=4, unique=True)
    )
    return Parameter(values, draw(st.none() | st.integers(9, 16)), draw(st.booleans()))


@seeded
@given(st.lists(parameters(), min_size=1, max_size=4))
def test_keys_never_collide_and_decode_inverts_encode(fields):
    space = Space({f"p{i}": each for i, each in enumerate(fields)})
    keys = [space.encode(variant) for variant in space]
    assert len(set(keys)) == math.prod(len(each.values) for each in fields)
    assert keys == list(space.keys())
    assert all(0 <= key < 2**64 for key in keys)
    assert [space.decode(key) for key in keys] == list(space)


def test_a_boolean_stores_itself_whatever_its_place():
    space = Space({"flag": [True, False], "only": [True]})
    assert space.encode({"flag": True, "only": True}) == 0b11
    assert space.encode({"flag": False, "only": True}) == 0b10


def test_a_dtype_stores_its_stable_id_under_any_of_its_names():
    space = Space({"t": Parameter(["bf16", "float32"], by_value=True)})
    assert space.params == {"t": ("bfloat16", "float32")}
    assert space.encode({"t": "bf16"}) == space.encode({"t": "bfloat16"}) == 14


@pytest.mark.parametrize(
    "variant",
    [
        {"a": 2, "b": True},
        {"a": 3, "b": False},
        {"a": True, "b": False},
        {"a": 1, "b": 0},
        {"a": [1], "b": False},
        {"a": 1},
        {"a": 1, "b": False, "c": 1},
    ],
)
def test_encode_refuses_what_is_not_a_legal_variant(variant):
    space = Space({"a": [1, 2], "b": [False, True]}, require=["a == 1 or not b"])
    with pytest.raises(ValueError):
        space.encode(variant)
    assert variant not in space


@pytest.mark.parametrize("key", [3, 4, -1, 2**64, "0"])
def test_decode_refuses_what_is_not_a_legal_key(key):
    space = Space({"a": [1, 2], "b": [False, True]}, require=["a == 1 or not b"])
    with pytest.raises(ValueError):
        space.decode(key)


def test_a_line_that_names_the_call_is_left_for_the_call():
    space = Space({"tile": [8, 16]}, require=["n % tile == 0", "tile > 8"])
    assert list(space) == [{"tile": 16}]
    assert len(space.per_call) == 1


def test_a_predicate_prunes_with_its_own_reason():
    space = Space({"n": range(6)}, require=[lambda v: "odd" if v["n"] % 2 else None])
    assert [each["n"] for each in space] == [0, 2, 4]
    assert space.pruned == {"odd": 3}


def test_an_earlier_line_guards_a_division():
    params = {"a": range(200), "b": range(3)}
    assert len(Space(params, require=["b != 0", "a % b == 0"])) == 300
    with pytest.raises(SpaceError, match=r"a=0, b=0: .*by zero"):
        Space(params, require=["a % b == 0", "b != 0"])


def test_a_billion_combinations_under_one_wide_rule_are_listed():
    params = dict.fromkeys("abcdefghi", range(10))
    space = Space(params, require=[" + ".join(params) + " == 4"])
    assert len(space) == math.comb(4 + 8, 8)
    assert space.pruned.total() == 10**9 - len(space)


def test_each_limit_is_refused_by_name():
    with pytest.raises(SpaceError, match=r"10\^9 combinations"):
        Space(dict.fromkeys("abc", range(1001)), require=["a == b == c"])
    with pytest.raises(SpaceError, match=r"10\^6 legal variants"):
        Space(dict.fromkeys("abc", range(1000)), require=["a != b"])


def test_tags_describe_a_group_and_leave_the_key_alone():
    plain = Space({"a": [1, 2]})
    tagged = Space(
        {"a": [1, 2]}, [Group({"a": [2]}, {"fast": True}), Group({"a": [1]})]
    )
    assert [tagged.tags(each) for each in tagged] == [{"fast": True}, {}]
    assert tagged.encode({"a": 2}) == plain.encode({"a": 2})


def test_a_space_survives_as_literals_and_as_a_pickle():
    params = {"a": Parameter([4, 2], 8, True), "t": ["half", "fp32"]}
    select = [Group({"a": [2, 4], "t": ["half"]}, {"note": "x"})]
    space = Space(params, select, ["a > 2", "n > a"])
    for copy in (
        Space.from_data(eval(repr(space.to_data()))),
        pickle.loads(pickle.dumps(space)),
    ):
        assert copy == space
        assert list(copy.keys()) == [4]


def test_a_space_of_listed_variants_keeps_their_order():
    variants = [{"a": 2, "b": "x"}, {"a": 1, "b": "y"}, {"a": 2, "b": "x"}]
    space = Space.of(variants, {"too big": 5})
    assert list(space) == variants[:2]
    assert space.pruned == {"too big": 5}


def test_importing_spaces_loads_no_yaml_or_numpy():
    code = "import sys, opgen.space; sys.exit(bool({'yaml', 'numpy'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
