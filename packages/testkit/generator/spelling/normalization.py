"""The norms."""

import torch


class CrossMapLRN2d(torch.nn.Module):
    """PyTorch's values with their true derivative. Its own backward sums over other channels than its forward."""

    def __init__(self, size, alpha=1e-4, beta=0.75, k=1):
        super().__init__()
        self.settings = size, alpha, beta, k

    def forward(self, input):
        size, alpha, beta, k = self.settings
        channels = torch.arange(input.shape[1])
        windows = ((channels[:, None] - channels).abs() <= (size - 1) // 2) | (channels == 0)
        sums = torch.einsum("cd,ndhw->nchw", windows.to(input.dtype), input.square())
        ours = input * (k + alpha / size * sums) ** -beta
        assert torch.allclose(ours, torch.nn.CrossMapLRN2d(*self.settings)(input), atol=1e-5)
        return ours


REFERENCES = {"cross-map-derivative": {"CrossMapLRN2d": CrossMapLRN2d}}
