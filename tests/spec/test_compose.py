import pytest

from tests.support.specs import entry, faults, only_fault, op, ops, text_at

CLEAN = entry("(Tensor x, int n=1)", doc="Größe 大小 🙂")


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", " \t\n").encode(),
        CLEAN.rstrip().encode(),
        f"{CLEAN}...\n---\n".encode(),
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(tmp_path, data):
    assert ops(tmp_path, data) == ops(tmp_path, CLEAN)


def test_a_legacy_encoding_is_refused_at_its_first_bad_byte(tmp_path):
    fault = only_fault(tmp_path, entry(doc="Größe").encode("latin-1"))
    assert (fault.span[1:], fault.hint) == ((4, 10), "save it as UTF-8")


@pytest.mark.parametrize("name", ["on", "no", "y", "off", "true", "inf"])
def test_yaml_keywords_stay_names(tmp_path, name):
    (found,) = ops(
        tmp_path,
        f"- {{op: {name}, args: (Tensor {name}), optional: {name},"
        f" kernel: {{param: [{name}]}}}}",
    )
    assert found.name == found.arguments[0].name == found.kernel.param[0].text == name
    assert found.arguments[0].optional


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later(tmp_path):
    _, _, merged = ops(
        tmp_path,
        """
        - &a {op: a, args: (Tensor x), doc: first}
        - &b {op: b, args: (Tensor y), doc: second, output: Tensor}
        - {op: c, <<: [*a, *b]}
        """,
    )
    assert (merged.name, merged.doc, len(merged.outputs)) == ("c", "first", 1)


def test_a_fault_under_an_anchor_is_reported_once(tmp_path):
    text = "- {op: a, args: &x (flaot x)}\n- {op: b, args: *x}"
    assert text_at(only_fault(tmp_path, text).span).startswith("flaot")


@pytest.mark.parametrize(
    "args",
    [
        "(Tensor x, flaot y)",
        "'(Tensor x, flaot y)'",
        '(str s="大小🙂", flaot y=1)',
        "(Tensor x,\n\n      int n,   \n    flaot y)",
        '"(Tensor x,\n    flaot y)"',
        ">-\n    (Tensor x,\n    flaot y)",
        "|\n    (Tensor x,\n       flaot y)",
    ],
)
def test_a_position_inside_any_kind_of_scalar_is_exact(tmp_path, args):
    assert text_at(only_fault(tmp_path, entry(args)).span).startswith("flaot y")


def test_a_key_given_twice_names_both_places(tmp_path):
    fault = only_fault(tmp_path, entry(kernel="{func: a}") + "  kernel: {func: b}")
    assert "duplicate key 'kernel'" in fault.message
    assert (fault.span.line, fault.notes[0][0].line) == (5, 4)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("- op: f\n\targs: ()", "not tabs"),
        (entry(doc="a: b"), "quote text that holds"),
        (entry(doc="*rows"), "in quotes"),
        (entry(doc="!!python/name:os.system x"), "no such tag"),
        (entry(doc="a\0b"), "4:9: error: invalid YAML"),
        (f"{entry()}---\n{entry()}", "one YAML document"),
        ("&a [*a]", "names no value"),
        ("- {[a]: b, op: f, args: ()}", "a key must be text"),
        ("- {<<: a, op: f, args: ()}", "merges mappings"),
    ],
)
def test_bad_yaml_says_what_to_mend(tmp_path, text, words):
    assert words in str(only_fault(tmp_path, text))


def laughs(seed, levels):
    rungs = (f"- &a{i + 1} [{f'*a{i}, ' * 10}]\n" for i in range(levels))
    return f"- &a0 {seed}\n{''.join(rungs)}"


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: "#" * (16 * 2**20 + 1), "16 MiB"),
        (lambda: "[" * 100_000, "nesting is limited to 64"),
        (lambda: "- " * 100_000, "nesting is limited to 64"),
        (lambda: f"- &a {'[' * 40}{']' * 40}\n- {'[' * 40}*a{']' * 40}", "64"),
        (lambda: laughs("x", 9), "a million nodes"),
        (lambda: laughs("x" * 100_000, 4), "64 MiB of text"),
        (lambda: entry(f"(int n={'(' * 100}1{')' * 100})"), "limited to 64"),
        (lambda: entry(kernel=f"{{compute: x{' + x' * 2000}}}"), "4096 characters"),
    ],
)
def test_input_past_a_limit_is_refused_by_name(tmp_path, make, limit):
    assert limit in faults(tmp_path, make())[0].message


def test_nesting_of_64_is_within_the_limit(tmp_path):
    assert op(tmp_path, traits="[" * 62 + "]" * 62).metadata["traits"]
