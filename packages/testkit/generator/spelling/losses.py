"""Losses, embeddings and CTC's decoders."""

import itertools
import math

import torch
import torch.nn.functional as F

from .departures import reduce
from .general import as_int64


def soft_margin_loss(input, target, reduction="mean"):
    """PyTorch's formula overflows."""
    return reduce(-F.logsigmoid(input * target), reduction)


class MeanBag(torch.nn.Embedding):
    """On the CPU, EmbeddingBag scales gradients by the frequencies of the wrong rows. Embedding does not."""

    def forward(self, input):
        return super().forward(input).mean(1)


class Bag(torch.nn.EmbeddingBag):
    """Only C++ has `_freeze` here."""

    def __init__(self, *sizes, _freeze=False, **options):
        super().__init__(*sizes, **options)
        self.weight.requires_grad_(not _freeze)


def all_paths(log_probs, blank):
    """Every path through `[T, C]` frames, with the labels that it spells and its log-probability."""
    frames = log_probs.tolist()
    for path in itertools.product(range(log_probs.shape[1]), repeat=len(frames)):
        labels = [label for label, _ in itertools.groupby(path) if label != blank]
        yield list(path), labels, sum(frame[c] for frame, c in zip(frames, path))


def beam_search_decode(log_probs, blank=0, beam_width=None, nbest=1):
    """PyTorch has no decoder, so this sums over every path. A beam that drops nothing must agree."""
    scores = {}
    for _, labels, score in all_paths(log_probs, blank):
        scores.setdefault(tuple(labels), []).append(score)
    totals = {labels: math.log(math.fsum(map(math.exp, each))) for labels, each in scores.items()}
    return [{"labels": list(labels), "score": totals[labels]} for labels in sorted(totals, key=totals.get)[::-1][:nbest]]


def forced_align(log_probs, targets, blank=0):
    score, path = max((score, path) for path, labels, score in all_paths(log_probs, blank) if labels == targets.tolist())
    runs = [(label, [t for t, _ in run]) for label, run in itertools.groupby(enumerate(path), lambda step: step[1])]
    return {"path": path, "spans": [[run[0], run[-1] + 1] for label, run in runs if label != blank], "score": score}


TRANSLATIONS = {
    "beamSearchDecode": beam_search_decode,
    "forcedAlign": forced_align,
    "crossEntropy": lambda input, target, **options: F.cross_entropy(input, as_int64(target), **options),
    "EmbeddingBag": Bag,
    "oneHotAsync": F.one_hot,
}

REFERENCES = {
    "soft-margin-overflow": {"softMarginLoss": soft_margin_loss},
    "bag-frequency": {"EmbeddingBag": MeanBag},
}
