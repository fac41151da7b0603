"""PyTorch's side of the sweep. src/sweep/index.ts describes the protocol, and modules.ts the trials."""

import functools
import json
import re
import sys

from job import answer, sample, torch, write_output
from torch import nn
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode


def pool_indices(shape, _):
    pool = getattr(functional, f"max_pool{len(shape) - 2}d")
    return pool(torch.randn(*shape[:2], *(2 * size for size in shape[2:])), 2, return_indices=True)[1]


DRAWS = {
    "normal": lambda shape, _: torch.randn(shape),
    "unit": lambda shape, _: 0.02 + 0.96 * torch.rand(shape),
    "sign": lambda shape, _: torch.randn(shape).sign(),
    "logProbs": lambda shape, _: torch.randn(shape).log_softmax(-1),
    "probs": lambda shape, _: torch.randn(shape).softmax(-1),
    "below": lambda shape, n: torch.randint(n, shape),
    "steps": lambda shape, n: n * torch.arange(*shape),
    "full": torch.full,
    "poolIndices": pool_indices,
}


class Functional(nn.Module):
    """Python has no such module."""

    def forward(self, x):
        return x.tanh()


def resolve(value):
    if isinstance(value, list):
        return tuple(resolve(item) for item in value)
    if not isinstance(value, dict):
        return value
    if "module" in value:
        return build(value["module"], value["args"])
    if "parameter" in value:
        return nn.Parameter(torch.randn(value["parameter"]))
    return {re.sub("[A-Z]", lambda letter: "_" + letter[0].lower(), key): resolve(item) for key, item in value.items()}


def build(name, args):
    args = list(resolve(args))
    options = args.pop() if args and isinstance(args[-1], dict) and not name.endswith("Dict") else {}
    return (Functional if name == "Functional" else getattr(nn, name))(*args, **options)


def forward(module, inputs):
    if isinstance(module, (nn.ModuleList, nn.ModuleDict)):
        return functools.reduce(lambda y, child: child(y), module.children(), *inputs)
    if isinstance(module, (nn.ParameterList, nn.ParameterDict)):
        return functools.reduce(torch.mul, module.parameters(), *inputs)
    result = module(*inputs)
    return result if isinstance(result, torch.Tensor) else result[0]


class Counter(TorchDispatchMode):
    ops = 0

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        self.ops += 1
        return op(*args, **(kwargs or {}))


def prepare(trial):
    torch.manual_seed(0)
    module = build(trial["module"], trial["args"])
    inputs = [DRAWS[spec["draw"]](spec["shape"], spec.get("n")) for spec in trial["inputs"]]
    for x, spec in zip(inputs, trial["inputs"]):
        x.requires_grad_(x.is_floating_point() and not spec.get("constant"))
    leaves = [*(x for x in inputs if x.requires_grad), *module.parameters()]
    files = {f"input.{i}": x for i, x in enumerate(inputs)}
    files |= {f"state.{key}": x.clone() for key, x in module.state_dict().items()}
    value = forward(module, inputs)
    seed = torch.randn(value.shape)

    def call():
        return torch.autograd.grad(forward(module, inputs), leaves, seed, allow_unused=True)

    with Counter() as counter:
        grads = call()
    files |= {"value": value, "seed": seed} | {f"grad.{i}": grad for i, grad in enumerate(grads) if grad is not None}
    if trial["module"] == "CTCLoss":
        # PyTorch's gradient has an extra term, which a log-softmax before the loss would cancel. Sconce's does not.
        files["grad.0"] = grads[0] - seed * inputs[0].exp() / inputs[1].numel()
    for name, x in files.items():
        write_output(name, x)
    layouts = {name: {"shape": x.shape, "dtype": str(x.dtype).removeprefix("torch.")} for name, x in files.items()}
    answer(files=layouts, ops=counter.ops)
    return call


for line in sys.stdin:
    request = json.loads(line)
    if isinstance(request, dict):
        call = prepare(request)
    else:
        answer(ms=sample(call, request))
