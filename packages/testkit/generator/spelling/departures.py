"""References for the cases where Sconce departs from PyTorch on purpose: a formula in place of PyTorch's kernel."""

import functools
import math

import torch
import torch.nn.functional as F


def reduce(losses, reduction):
    return {"none": losses, "sum": losses.sum(), "mean": losses.mean()}[reduction]


def ctc_sample(log_probs, labels, blank):
    """Minus the log of the summed probability of all alignments, by the forward recursion. Autograd differentiates it."""
    if len(log_probs) == 0:
        return log_probs.sum() + (math.inf if labels else 0)
    # A finite stand-in for log 0 keeps NaN out of the gradients.
    impossible = -1e30
    states = torch.tensor([blank] + [state for label in labels for state in (label, blank)])
    emitted = log_probs[:, states].clamp(min=impossible)
    skips = torch.tensor([s % 2 == 1 and s >= 3 and states[s] != states[s - 2] for s in range(len(states))])
    alpha = emitted[0].masked_fill(torch.arange(len(states)) >= 2, impossible)
    for frame in emitted[1:].unbind():
        shifted = F.pad(alpha, (2, 0), value=impossible)
        alpha = torch.stack([alpha, shifted[1:-1], shifted[:-2].masked_fill(~skips, impossible)]).logsumexp(0) + frame
    loss = -alpha[-2:].logsumexp(0)
    return loss if loss < -impossible / 2 else loss.detach() * math.inf


class Undefined(torch.autograd.Function):
    """An infinite loss, whose gradient is NaN on all of its frames."""

    @staticmethod
    def forward(ctx, frames):
        ctx.shape = frames.shape
        return frames.new_tensor(math.inf)

    @staticmethod
    def backward(ctx, grad):
        return grad.new_full(ctx.shape, math.nan)


def ctc_loss(log_probs, targets, input_lengths, target_lengths, blank=0, reduction="mean", zero_infinity=False):
    """PyTorch's loss with its true derivative. PyTorch's own gradient is right only after a log-softmax."""
    theirs = F.ctc_loss(log_probs.detach(), targets, input_lengths, target_lengths, blank, reduction, zero_infinity)
    batch = log_probs if log_probs.dim() == 3 else log_probs.unsqueeze(1)
    frames, lengths = (torch.as_tensor(given).reshape(-1).tolist() for given in (input_lengths, target_lengths))
    labels = targets if targets.dim() == 2 else [targets] if log_probs.dim() == 2 else targets.split(lengths)
    losses = []
    for n, (count, length) in enumerate(zip(frames, lengths)):
        own = batch[:count, n]
        loss = ctc_sample(own, labels[n][:length].tolist(), blank)
        if loss.isinf():
            loss = own[:0].sum() if zero_infinity else Undefined.apply(own)
        losses.append(loss / max(length, 1) if reduction == "mean" else loss)
    ours = reduce(torch.stack(losses), reduction).reshape(theirs.shape)
    assert torch.allclose(ours, theirs, rtol=1e-4, atol=1e-4), f"the formula gives {ours}, and PyTorch {theirs}"
    return ours


def kl_div(input, target, reduction="mean", log_target=False):
    """A class with no target probability adds 0, where PyTorch can give NaN."""
    masked = target == (-math.inf if log_target else 0)
    # log 1 - 0 makes the term 0.
    input, target = input.masked_fill(masked, 0), target.masked_fill(masked, 0 if log_target else 1)
    return F.kl_div(input, target, reduction=reduction, log_target=log_target)


def as_module(function):
    class Formula(torch.nn.Module):
        def __init__(self, **options):
            super().__init__()
            self.forward = functools.partial(function, **options)

    return Formula


# "zero-gradient" and "refuses" change no call, so generate.py handles them.
REFERENCES = {
    "ctc-derivative": {"ctcLoss": ctc_loss, "CTCLoss": as_module(ctc_loss)},
    # PyTorch first wraps a number to the tensor's dtype.
    "true-comparison": {"gt": lambda x, number: x.long() > number},
    # PyTorch divides the result by each factor, which gives NaN at an infinity.
    "product-of-others": {"prod": lambda x: functools.reduce(torch.mul, x.unbind())},
    "kl-masked": {"klDiv": kl_div, "KLDivLoss": as_module(kl_div)},
}
