import pytest

from tests.support.tuning import MODES, RAN, Project, allowing, twice_on

FAULTY = "unwritten", "overrun", "crash", "hang"


def winners(project):
    return [MODES[each.variant["mode"]] for each in project.entries()]


def test_a_wrong_crashing_or_hanging_variant_costs_only_itself(twice):
    modes = "slow", "right", *FAULTY
    printed = twice.run("tune", "twice", *twice_on(64, *modes), "--timeout=1")
    assert (
        "mode=4: wrong: out differs in 1 of 64 elements: at [63] it is nan" in printed
    )
    assert "mode=5: wrong: it wrote outside out" in printed
    assert "mode=6: crashed: Aborted: Assertion `mode != crash' failed" in printed
    assert "mode=7: hung: no result in 1 s" in printed
    allowed = allowing(*modes)
    script = f"{RAN}print(ran(64, {allowed}), ran(64, {allowed}), ran(999, {allowed}))"
    assert twice.python(script) == ["right"] * 3


def test_a_call_takes_the_default_until_it_is_tuned_and_where_no_winner_is_legal(twice):
    script = f"{RAN}print(ran(64, 3), ran(64, {allowing('slow', 'aligned')}))"
    twice.run("build")
    assert twice.python(script) == ["slow", "slow"]
    twice.run("tune", "twice", "x=float32[64]")
    assert twice.python(script) == ["right", "slow"]


def test_without_a_reference_variants_are_judged_by_the_default(twice):
    twice.replace("ops.yaml", "reference: oracle:twice", "")
    printed = twice.run("tune", "twice", *twice_on(64, "slow", "right", "unwritten"))
    assert "rejected mode=4: wrong" in printed
    assert winners(twice) == ["right"]


def test_a_default_that_leaves_poison_is_no_judge_of_itself(twice):
    twice.replace("ops.yaml", "reference: oracle:twice", "")
    printed = twice.run("tune", "twice", *twice_on(64, "unwritten"), status=1)
    assert "no variant is right" in printed
    assert twice.entries() == []


def test_a_winner_that_is_wrong_on_odd_sizes_serves_only_its_own_call(twice):
    printed = twice.run("tune", "twice", *twice_on(64, "slow", "whole_vectors"))
    assert "serves only this call: on twice x=float32[65]" in printed
    allowed = allowing("slow", "whole_vectors")
    script = f"{RAN}print(ran(64, {allowed}), ran(65, {allowed}))"
    assert twice.python(script) == ["whole_vectors", "slow"]


def test_a_winner_that_needs_alignment_never_gets_a_misaligned_call(twice):
    printed = twice.run("tune", "twice", *twice_on(64, "slow", "aligned"))
    assert "needs addresses aligned to 16 bytes" in printed
    allowed = allowing("slow", "aligned")
    script = f"{RAN}print(*(ran(64, {allowed}, offset) for offset in (0, 1, 0)))"
    assert twice.python(script) == ["aligned", "slow", "aligned"]


def test_the_winner_of_an_empty_call_serves_no_other(twice):
    printed = twice.run("tune", "twice", *twice_on(0, "unwritten", "overrun"))
    assert "an empty tensor shows nothing" in printed
    assert [each.serves_neighbours for each in twice.entries()] == [False]


def test_a_tuned_call_is_measured_again_only_if_forced_or_its_kernel_changed(twice):
    assert "already tuned" not in twice.run("tune", "twice", "x=float32[64]")
    assert "already tuned" in twice.run("tune", "twice", "x=float32[64]")
    assert "already tuned" not in twice.run("tune", "twice", "x=float32[64]", "--force")
    twice.replace("twice.cc", "4000", "5000")
    twice.run("build")
    printed = " ".join(twice.python(f"{RAN}print(ran(64, 3))"))
    assert "its kernel has changed" in printed
    assert printed.endswith("slow")


def test_a_file_cut_short_is_a_miss_with_a_warning_and_is_kept(twice):
    twice.run("tune", "twice", "x=float32[64]")
    [path] = twice.folder.glob("tuning/*")
    path.write_bytes(cut := path.read_bytes()[:100])
    twice.run("build")
    printed = " ".join(twice.python(f"{RAN}print(ran(64, 3))"))
    assert "is damaged" in printed
    assert printed.endswith("slow")
    assert "kept as" in twice.run("tune", "twice", "x=float32[64]")
    assert [each.read_bytes() for each in path.parent.glob("*.damaged")] == [cut]
    assert winners(twice) == ["right"]


def test_a_spent_budget_leaves_an_entry_that_the_next_run_completes(twice):
    words = "twice", "x=float32[64]", "x=float32[128]"
    printed = twice.run("tune", *words, "--budget=0.01s")
    assert "the budget left 1 variants untried" in printed
    assert "the budget ran out first" in printed
    assert [each.complete for each in twice.entries()] == [False]
    twice.run("tune", *words, "--plot", plot := twice.folder / "times.svg")
    assert [each.complete for each in twice.entries()] == [True, True]
    assert "Time by variant" in plot.read_text()


def test_a_reference_that_fails_is_blamed_and_no_variant(twice):
    twice.replace("oracle.py", "x + x", "x[1:]")
    printed = twice.run("tune", "twice", "x=float32[64]", status=1)
    assert "the reference oracle:twice failed" in printed
    assert "(63,), but needs (64,)" in printed
    assert "rejected" not in printed


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([], 2, "name an op"),
        (["twise", "x=float32[4]"], 1, "did you mean 'twice'"),
        (["twice", "y=float32[4]"], 2, "no argument 'y'"),
        (["twice", "x=flaot32[4]"], 2, "did you mean 'float32'"),
        (["twice", "x=float32[4]", "--budget=soon"], 2, "not a time"),
        (["twice", "x=float32[4]", "--plot=a.gif"], 2, "--plot writes"),
        (["twice"], 1, "'x' needs a value"),
        (["twice", "x=float32[4,4]"], 1, "needs (n,)"),
        (["twice", "x=float32[4]", "out=float32[5]"], 1, "'out' must be float32[4]"),
        (["twice", "x=float32[4]", "allowed=0"], 1, "no variant suits"),
        (["twice", f"x=float32[{10**15}]"], 1, "not enough memory"),
    ],
)
def test_a_bad_request_is_explained_and_saves_nothing(twice, words, status, message):
    assert message in twice.run("tune", *words, status=status)
    assert twice.entries() == []


ADD = {
    "ops.yaml": """
        - schema: "add_in_place(Tensor! x, float amount) -> ()"
          infer_meta:
            shape: {x: "(n,)"}
          kernel:
            param: [x, amount, n]
            data_type: x
            cpu:
              source: add.cc
              space:
                params: {pause: [2000, 0]}
        """,
    "add.cc": """
        #include <stdint.h>
        #include <unistd.h>
        template <typename T, int pause>
        void add_in_place(T* x, double amount, int64_t n) {
          if (pause) usleep(pause);
          for (int64_t i = 0; i < n; ++i) x[i] += amount;
        }
        """,
}


def test_a_recorded_in_place_op_changes_its_callers_data_once_a_call(tmp_path, capsys):
    project, calls = Project(tmp_path, capsys, ADD), tmp_path / "calls.jsonl"
    script = """
        x = np.full(5, 1234.0, np.float32)
        for _ in range(3):
            ops.add_in_place(x, 1.0)
            print(x[-1] - 1234)
        """
    project.run("build")
    assert project.python(script, OPGEN_RECORD=calls) == ["1.0", "2.0", "3.0"]
    [line] = calls.read_text().splitlines()
    assert "123" not in line
    project.run("tune", "--from", calls)
    assert [each.variant for each in project.entries()] == [{"pause": 0}]
    assert project.python(script) == ["1.0", "2.0", "3.0"]
