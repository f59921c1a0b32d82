"""Streams, graphs, devices and sizes, which the recorder can only take notes of."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

# Cycles that keep a stream busy for far longer than a launch takes.
BUSY = 200_000_000


def whole_numbers(device, *shape):
    return torch.randint(-2, 3, shape).to(device, torch.bfloat16)


def cast(ops, x):
    return ops.cast(x, "float32"), x.float()


def long_block(ops, x):
    """It takes scratch memory on the stream."""
    _, scale = ops.quantize_blocks(x.view(-1), "int8")
    return scale, (x.abs().max().double().view(1) / 127).float()


def square(ops, x):
    return ops.linear(x, x), (x.double() @ x.double().T).to(x.dtype)


def padded_square(ops, x):
    return square(ops, x[:, 1:])


each_op = pytest.mark.parametrize("op", [cast, long_block, square, padded_square])


@each_op
def test_a_captured_graph_replays_on_new_data(gpu, ops, op):
    x, graph = whole_numbers(gpu, 2048, 2048), torch.cuda.CUDAGraph()
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        torch.cuda.synchronize()
        op(ops, x)
    with torch.cuda.graph(graph, stream=stream):
        found, wanted = op(ops, x)
    x.copy_(2 * whole_numbers(gpu, 2048, 2048))
    graph.replay()
    assert torch.equal(found, wanted)


@each_op
def test_a_call_queues_behind_the_current_stream_and_never_waits(gpu, ops, op):
    x = whole_numbers(gpu, 2048, 2048)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        # Loading a kernel, and taking new memory, may wait for the device.
        op(ops, x.mul_(1))
        stream.synchronize()
        torch.cuda._sleep(BUSY)
        found, wanted = op(ops, x.mul_(2))
        assert not stream.query()
    stream.synchronize()
    assert torch.equal(found, wanted)


@each_op
def test_a_new_thread_can_call(gpu, ops, op):
    x = whole_numbers(gpu, 2048, 2048)
    with ThreadPoolExecutor(1) as pool:
        assert torch.equal(*pool.submit(op, ops, x).result())


@each_op
def test_tensors_may_be_on_a_device_that_is_not_current(gpu, ops, op):
    if torch.cuda.device_count() < 2:
        pytest.skip("it needs two GPUs")
    found, wanted = op(ops, whole_numbers("cuda:1", 2048, 2048))
    assert (torch.cuda.current_device(), found.device.index) == (0, 1)
    assert torch.equal(found, wanted)


def test_tensors_on_two_devices_are_an_error(gpu, ops):
    x = whole_numbers(gpu, 4, 4)
    with pytest.raises(ValueError, match="'x' is on cuda:0 and 'weight' is on cpu"):
        ops.linear(x, x.cpu())


def test_the_last_row_of_over_2_to_the_32_elements_is_right(gpu, ops):
    if torch.cuda.mem_get_info(gpu)[0] < 16 << 30:
        pytest.skip("it needs 16 GiB on the GPU")
    x = torch.zeros((2**22 + 1, 1024), dtype=torch.int8, device=gpu)
    x[-1] = row = torch.arange(1024, device=gpu) % 101
    out = ops.cast(x, "float16")
    assert torch.equal(out[-1], row.half()) and not out[:1024].any()


def test_tf32_follows_pytorchs_setting(gpu, ops, monkeypatch):
    a = torch.full((2048, 2048), 1 + 2**-20, device=gpu)
    identity = torch.eye(2048, device=gpu)
    for precision, wanted in ("ieee", 1 + 2**-20), ("tf32", 1), ("ieee", 1 + 2**-20):
        monkeypatch.setattr(torch.backends.cuda.matmul, "fp32_precision", precision)
        assert ops.gemm(a, identity).unique().tolist() == [wanted]
