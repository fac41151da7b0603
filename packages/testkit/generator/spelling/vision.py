"""The upsampling modules, which take several scale factors only as a tuple."""

import torch


def upsample(*args, **options):
    return torch.nn.Upsample(*args, **{key: tuple(x) if isinstance(x, list) else x for key, x in options.items()})


TRANSLATIONS = {"Upsample": upsample}
