"""Times work on a GPU, without the host's cost of asking for it."""

from collections.abc import Callable, Mapping

import torch

from benchmarks.timing import best_seconds

_CALLS_IN_GRAPH = 10


def best_gpu_seconds(
    contenders: Mapping[str, Callable[[], object]],
) -> dict[str, float]:
    """Each contender's best time for one call, replayed from a CUDA graph."""
    replays = {name: _replay_of(call) for name, call in contenders.items()}
    return {
        name: seconds / _CALLS_IN_GRAPH
        for name, seconds in best_seconds(replays).items()
    }


def _replay_of(call: Callable[[], object]) -> Callable[[], None]:
    # Compiling, and cuBLAS's setting up for a stream, cannot be captured.
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        for _ in range(_CALLS_IN_GRAPH):
            call()

    def replay() -> None:
        graph.replay()
        torch.cuda.synchronize()

    return replay
