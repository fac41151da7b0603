"""Autograd's tools, and mixed precision."""

import torch
import torch.utils.checkpoint


def autocast(dtype, fn, enabled=True):
    with torch.autocast("cpu", dtype, enabled):
        return fn()


def with_grad_mode(mode, fn):
    with torch.set_grad_enabled(mode):
        return fn()


TRANSLATIONS = {
    "autocast": autocast,
    "scope": lambda fn: fn(),
    "dispose": lambda x: None,
    "GradScaler": lambda **options: torch.amp.GradScaler("cpu", **options),
    "setGradEnabled": with_grad_mode,
    "inferenceMode": lambda fn: with_grad_mode(False, fn),
    "checkpoint": lambda fn, *args: torch.utils.checkpoint.checkpoint(fn, *args, use_reentrant=False),
    "checkpointSequential": lambda *args: torch.utils.checkpoint.checkpoint_sequential(*args, use_reentrant=False),
}
