"""The calls whose spelling in Python does not follow from Sconce's by rule. A method gets its receiver first."""

import torch


def narrow(x, dim, start, length, step=1):
    return x.narrow(dim, start, length) if step == 1 else x.movedim(dim, 0)[start::step][:length].movedim(0, dim)


TRANSLATIONS = {
    "narrow": narrow,
    "sort": lambda x, dim=-1, descending=False, stable=True: x.sort(dim=dim, descending=descending, stable=True),
    "argsort": lambda x, dim=-1, descending=False, stable=True: x.argsort(dim=dim, descending=descending, stable=True),
    "toAsync": torch.Tensor.to,
    "equalAsync": torch.equal,
    "allcloseAsync": torch.allclose,
}
