"""Pooling."""

import torch
import torch.nn.functional as F


def forward_with_indices(module, input):
    before, module.return_indices = module.return_indices, True
    result = module(input)
    module.return_indices = before
    return result


def avg_pool1d(input, kernel_size, stride=None, padding=0, **options):
    """Only C++ has `divisor_override` in one dim, so this pools in two."""
    lift = lambda size, first: (first, *size) if isinstance(size, list) else (first, size)
    windows = lift(kernel_size, 1), lift(stride or kernel_size, 1), lift(padding, 0)
    return F.avg_pool2d(input.unsqueeze(-2), *windows, **options).squeeze(-2)


class AvgPool1d(torch.nn.Module):
    def __init__(self, kernel_size, **options):
        super().__init__()
        self.forward = lambda input: avg_pool1d(input, kernel_size, **options)


def with_ratios(function, rank):
    """PyTorch's function takes no single ratio."""

    def call(*args, output_ratio=None, **options):
        return function(*args, output_ratio=[output_ratio] * rank if isinstance(output_ratio, float) else output_ratio, **options)

    return call


TRANSLATIONS = {
    "forwardWithIndices": forward_with_indices,
    "AvgPool1d": AvgPool1d,
    "fractionalMaxPool2d": with_ratios(F.fractional_max_pool2d, 2),
}
