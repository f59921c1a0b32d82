from tests.support.commands import REPOSITORY, opgen
from tests.support.tuning import LINEAR, Project


def test_an_unaligned_gemm_is_tuned_by_device_events_and_pads(gpu, tmp_path, capsys):
    project = Project(tmp_path, capsys, {"ops.yaml": LINEAR})
    words = "x=float16[2048,2047]", "weight=float16[2048,2047]"
    printed = project.run("tune", "product", *words, "--device=cuda")
    assert "wrong" not in printed
    assert "the best variant pads x, weight" in printed


def test_the_example_ops_pass_on_cuda_tensors(gpu):
    printed = opgen(
        "verify", "examples/llm_ops/ops.yaml", "--device=cuda", cwd=REPOSITORY
    )
    assert "0 failed, 0 skipped" in printed
