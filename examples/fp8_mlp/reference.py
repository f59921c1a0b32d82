import torch


def rms_norm(x, weight, epsilon):
    return torch.nn.functional.rms_norm(x, x.shape[-1:], weight, epsilon)
