"""Losses, embeddings and CTC's decoders."""

import torch.nn.functional as F

from .general import as_int64

TRANSLATIONS = {
    "crossEntropy": lambda input, target, **options: F.cross_entropy(input, as_int64(target), **options),
}
