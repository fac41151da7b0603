"""Tensor ops, and the first modules."""

import itertools

import torch
import torch.nn.functional as F


def narrow(x, dim, start, length, step=1):
    return x.narrow(dim, start, length) if step == 1 else x.movedim(dim, 0)[start::step][:length].movedim(0, dim)


def subscript(entries):
    return tuple({":": slice(None), "...": ...}[entry] if isinstance(entry, str) else entry for entry in entries)


def index(x, entries):
    return x[subscript(entries)]


def index_put_(x, entries, value, accumulate=False):
    if accumulate:
        return x.index_put_(subscript(entries), value, accumulate=True)
    x[subscript(entries)] = value
    return x


def as_int64(target):
    """Sconce also takes int32 classes."""
    return target.long() if target.dtype == torch.int32 else target


def with_int32_targets(module):
    def build(*args, **options):
        built = module(*args, **options)
        forward = built.forward
        built.forward = lambda input, target: forward(input, as_int64(target))
        return built

    return build


def adaptive(input, target, head_weight, tail_weights, cutoffs, head_bias=None):
    """PyTorch has only the module, so this calls one with the given weights."""
    classes = cutoffs[-1] + len(tail_weights[-1][1])
    module = torch.nn.AdaptiveLogSoftmaxWithLoss(input.shape[-1], classes, cutoffs, head_bias=head_bias is not None)
    weights = {"head.weight": head_weight} | ({} if head_bias is None else {"head.bias": head_bias})
    weights |= {f"tail.{i}.{j}.weight": pair[j] for i, pair in enumerate(tail_weights) for j in (0, 1)}
    return torch.func.functional_call(module, weights, (input, as_int64(target)))


def greedy_decode(log_probs, input_lengths=None, blank=0):
    """PyTorch has no decoder, so this is the definition."""
    if log_probs.dim() == 2:
        return [label for label, _ in itertools.groupby(log_probs.argmax(1).tolist()) if label != blank]
    lengths = [len(log_probs)] * log_probs.shape[1] if input_lengths is None else input_lengths
    return [greedy_decode(log_probs[:length, n], blank=blank) for n, length in enumerate(lengths)]


TRANSLATIONS = {
    "narrow": narrow,
    "sort": lambda x, dim=-1, descending=False, stable=True: x.sort(dim=dim, descending=descending, stable=True),
    "argsort": lambda x, dim=-1, descending=False, stable=True: x.argsort(dim=dim, descending=descending, stable=True),
    "slice": slice,
    "index": index,
    "indexPut_": index_put_,
    "indexAsync": index,
    "toAsync": torch.Tensor.to,
    "equalAsync": torch.equal,
    "allcloseAsync": torch.allclose,
    "nonzeroAsync": torch.nonzero,
    "maskedSelectAsync": torch.masked_select,
    "at": lambda modules, position: modules[position],
    # PyTorch's backward refuses a permuted input with four dims.
    "nllLoss": lambda input, target, **options: F.nll_loss(input.contiguous(), as_int64(target), **options),
    "NLLLoss": with_int32_targets(torch.nn.NLLLoss),
    "AdaptiveLogSoftmaxWithLoss": with_int32_targets(torch.nn.AdaptiveLogSoftmaxWithLoss),
    "adaptiveLogSoftmaxWithLoss": adaptive,
    "greedyDecode": greedy_decode,
}
