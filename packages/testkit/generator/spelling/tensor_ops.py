"""The tensor ops that are written with other ops."""

import torch

TRANSLATIONS = {
    "repeatInterleaveAsync": torch.repeat_interleave,
    "varMean": torch.var_mean,
    "stdMean": torch.std_mean,
    "bincountAsync": torch.bincount,
    "uniqueAsync": torch.unique,
    "uniqueConsecutiveAsync": torch.unique_consecutive,
    "exponential_": lambda x, *rate, **options: x.exponential_(*rate, *options.values()),
}
