"""Activations, containers and optimizers."""

import torch
import torch.nn.functional as F


def with_lambda(function):
    """C++ calls the option `lambda`, which is a keyword in Python."""
    return lambda *args, **options: function(*args, *options.values())


class Functional(torch.nn.Module):
    """Only C++ has it."""

    def __init__(self, function, *args):
        super().__init__()
        self.forward = lambda input: function(input, *args)


SCHEDULERS = "StepLR MultiStepLR ExponentialLR CosineAnnealingLR OneCycleLR LinearLR LambdaLR SequentialLR ReduceLROnPlateau"

TRANSLATIONS = {
    **{name: getattr(torch.optim.lr_scheduler, name) for name in SCHEDULERS.split()},
    "Hardshrink": with_lambda(torch.nn.Hardshrink),
    "Softshrink": with_lambda(torch.nn.Softshrink),
    "hardshrink": with_lambda(F.hardshrink),
    "softshrink": with_lambda(F.softshrink),
    "Functional": Functional,
    "ParameterDict": lambda **parameters: torch.nn.ParameterDict(parameters),
    "get": lambda container, key: container[key],
    "stepAsync": lambda optimizer, closure: optimizer.step(closure),
}


def celu_module(alpha=1.0, inplace=False):
    elu = torch.ops.aten.elu_ if inplace else torch.ops.aten.elu
    return Functional(elu, alpha, 1, 1 / alpha)


def hardsigmoid(input, inplace=False):
    result = F.relu6(input + 3) / 6
    return input.copy_(result) if inplace else result


# PyTorch rounds CELU's 1 / alpha and Hardsigmoid's 1 / 6 to float32 in their float64 gradients.
REFERENCES = {
    "float64-slopes": {
        "CELU": celu_module,
        "Hardsigmoid": lambda inplace=False: Functional(hardsigmoid, inplace),
        "hardsigmoid": hardsigmoid,
    }
}
