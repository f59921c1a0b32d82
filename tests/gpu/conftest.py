import pytest
import torch

from tests.support.devices import ON_GPU


@pytest.fixture(scope="session")
def gpu():
    """The device to test on. Only `make gpu` asks for one, and then it must be there."""
    if not ON_GPU:
        pytest.skip("it needs a GPU: run `make gpu`")
    return torch.device("cuda", 0)
