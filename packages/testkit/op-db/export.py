"""Writes the samples of PyTorch's operator table, with PyTorch's results, as one JSON file for each op.

Usage: export.py FOLDER DTYPE,DTYPE NAME..., with Sconce's names. An op that the table lacks gets an empty list.
"""

import base64
import inspect
import json
import math
import re
import sys
import warnings
from contextlib import suppress
from functools import reduce
from itertools import zip_longest
from pathlib import Path

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_map

# The entries, as name.variant, whose name in Sconce does not follow by rule.
NAMES = {
    "__getitem__": "index",
    "slice": "aten::slice",
    "max.binary": "maximum",
    "min.binary": "minimum",
    "normal.in_place": "normal_",
    **{name: f"{name}_" for name in ("uniform", "exponential", "fill")},
}

# The entries whose samples are for the method, whose arguments differ from the function's.
METHODS = {"where", "to"}

# The entries whose samples have the first two arguments swapped.
SWAPPED = {"einsum", "nn.functional.embedding", "nn.functional.embedding_bag"}


def camel_case(name):
    return re.sub(r"(?<=[a-z\d])_([a-z])", lambda match: match[1].upper(), name)


def sconce_name(op):
    return NAMES.get(op.full_name) or NAMES.get(op.name) or camel_case(op.name)


def find_function(op):
    """The public function itself, since the table wraps some to seed them."""
    name = sconce_name(op)
    if name in ("uniform_", "exponential_", "normal_", "fill_") or op.name in METHODS:
        return getattr(torch.Tensor, name)
    if name in ("T", "mT"):
        return op.op
    found = reduce(lambda owner, key: getattr(owner, key, None), op.name.split("."), torch)
    return found if inspect.isroutine(found) else op.method_variant or op.op


def accepts(kind, value):
    """Whether a value fits a type of an ATen schema, closely enough to pick an overload."""
    if "Tensor" in kind:
        return isinstance(value, (torch.Tensor, list, tuple) if "List" in kind else (torch.Tensor, type(None)))
    return "List" in kind or not isinstance(value, (torch.Tensor, list, tuple))


def signatures(function):
    """Python's signature, or else one for each ATen overload, with the types of its parameters."""
    closure = inspect.getclosurevars(function).nonlocals if inspect.isfunction(function) else {}
    # The pools that can return indices dispatch between two functions.
    function = closure.get("if_false", function)
    if inspect.isfunction(function):
        yield inspect.signature(function), {}
        return
    for schema in torch._C._jit_get_schemas_for_operator(f"aten::{function.__name__}"):
        if any(argument.is_out for argument in schema.arguments):
            continue
        P, parameters, kinds = inspect.Parameter, [], {}
        for argument in schema.arguments:
            name = {"from": "from_", "self": "self_"}.get(argument.name, argument.name)
            optional = argument.has_default_value() or any(p.default is not P.empty for p in parameters)
            kind = P.KEYWORD_ONLY if argument.kwarg_only else P.POSITIONAL_OR_KEYWORD
            parameters.append(P(name, kind, default=argument.default_value if optional else P.empty))
            kinds[name] = str(argument.type)
        yield inspect.Signature(parameters), kinds


def portable_call(op, sample):
    """The arguments of a sample as a user would give them. A memory format changes no value, so it is left out."""
    args = [sample.input, *sample.args]
    kwargs = {key: value for key, value in sample.kwargs.items() if key not in ("memory_format", "layout")}
    if op.name in SWAPPED:
        args[:2] = args[1], args[0]
    if op.name == "to":
        args, kwargs = args[:1], {"dtype": args[0].to(*args[1:], **kwargs).dtype}
    if op.name == "__getitem__":
        is_positions = lambda entry: isinstance(entry, (list, tuple)) and all(isinstance(at, int) for at in entry)
        entries = args[1] if isinstance(args[1], (list, tuple)) and not is_positions(args[1]) else [args[1]]
        args[1] = tuple(torch.tensor(entry) if isinstance(entry, (list, tuple)) else entry for entry in entries)
    return args, kwargs


def split_arguments(function, args, kwargs):
    """The required arguments in order, and by name the optional ones that are not at their default."""
    for signature, kinds in signatures(function):
        try:
            given = signature.bind(*args, **{"from_" if key == "from" else key: x for key, x in kwargs.items()})
        except TypeError:
            continue
        if not all(accepts(kinds[name], value) for name, value in given.arguments.items() if kinds):
            continue
        required, optional = [], {}
        for name, value in given.arguments.items():
            parameter = signature.parameters[name]
            if parameter.kind == parameter.VAR_POSITIONAL:
                required += value
            elif parameter.kind == parameter.VAR_KEYWORD:
                optional |= value
            elif parameter.default is parameter.empty and parameter.kind != parameter.KEYWORD_ONLY:
                required.append(value)
            elif "dim" in name or type(value) is not type(parameter.default) or value != parameter.default:
                optional[name.rstrip("_")] = value
        return required, optional
    return list(args), kwargs


def elements(x):
    flat = x.detach().reshape(-1).to(torch.float64 if x.is_floating_point() else torch.int64)
    return base64.b64encode(flat.contiguous().numpy().tobytes()).decode()


def dtype_name(dtype):
    return str(dtype).removeprefix("torch.")


class Unportable(Exception):
    """An argument of a kind that Sconce has no counterpart for."""


def encode(value, inputs):
    """JSON for an argument. A tensor becomes its position in `inputs`."""
    if isinstance(value, torch.Tensor):
        if value.is_complex() or value.layout != torch.strided or value.device.type != "cpu":
            raise Unportable("a complex, sparse or meta tensor")
        if not any(value is known for known in inputs):
            inputs.append(value)
        return {"$input": next(i for i, known in enumerate(inputs) if known is value)}
    if isinstance(value, (list, tuple, range)):
        return [encode(item, inputs) for item in value]
    if isinstance(value, dict):
        return {camel_case(key): encode(item, inputs) for key, item in value.items()}
    if isinstance(value, slice):
        return {"$slice": [value.start, value.stop, value.step]}
    if isinstance(value, float) and not math.isfinite(value):
        return {"$number": json.dumps(value)}
    if isinstance(value, int) and abs(value) > 2**53:
        return {"$bigint": str(value)}
    if isinstance(value, (torch.dtype, torch.device)):
        return dtype_name(value)
    if isinstance(value, torch.nn.PairwiseDistance):
        return {"$distance": value.norm}
    if value is ...:
        return "..."
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    raise Unportable(f"an argument of type {type(value).__name__}")


def describe_input(x):
    whole = x.detach().as_strided([x.untyped_storage().nbytes() // x.element_size()], [1], 0)
    layout = {"shape": x.shape, "strides": x.stride(), "offset": x.storage_offset()}
    return {"dtype": dtype_name(x.dtype), "data": elements(whole), "gradient": x.requires_grad, **layout}


def describe_result(x, precise=None):
    """`noise` is PyTorch's own rounding error: how far the result is from the `precise` one, in float64."""
    if x is None:
        return None
    comparable = precise is not None and x.is_floating_point() and x.shape == precise.shape and x.numel()
    noise = (x - precise).nan_to_num(0, 0, 0).abs().max().item() if comparable else 0
    return {"dtype": dtype_name(x.dtype), "shape": x.shape, "data": elements(x), "noise": noise}


def flatten(value):
    if isinstance(value, (list, tuple)):
        return [leaf for item in value for leaf in flatten(item)]
    return [] if value is None else [value if isinstance(value, torch.Tensor) else torch.tensor(value)]


def evaluate(function, args, kwargs, inputs, widen=False):
    """The outputs, and the gradients if PyTorch has them, optionally with the float inputs in float64."""
    cast = {id(x): x.double() for x in inputs if widen and x.is_floating_point()}
    args, kwargs = tree_map(lambda x: cast.get(id(x), x), (args, kwargs))
    outputs = flatten(function(*args, **kwargs))
    roots = [y for y in outputs if y.requires_grad]
    leaves = [x for x in inputs if x.requires_grad]
    # `seed` in compare.js.
    seeds = [((torch.arange(y.numel()) * 37 % 61 - 30.5) / 16).to(y.dtype).reshape(y.shape) for y in roots]
    with suppress(RuntimeError):
        return outputs, torch.autograd.grad(roots, leaves, seeds, allow_unused=True) if roots else []
    return outputs, []


def summarize(sample):
    return re.sub(r'SampleInput|device="cpu", |size=|dtype=torch.|, broadcasts_input.*', "", sample.summary())[:300]


def export_sample(op, sample, refused=False):
    function = find_function(op)
    args, kwargs = portable_call(op, sample)
    required, optional = split_arguments(function, args, kwargs)
    inputs = []
    record = {"entry": op.full_name, "summary": summarize(sample)}
    if "out" in kwargs:
        return record | {"lacks": "out"}
    try:
        record |= {"required": encode(required, inputs), "optional": encode(optional, inputs)}
    except Unportable as error:
        return record | {"lacks": str(error)}
    record["inputs"] = [describe_input(x) for x in inputs]
    if refused:
        return record | {"refused": True}
    state = torch.get_rng_state()
    call = (lambda x, *rest, **named: function(x.clone(), *rest, **named)) if sconce_name(op).endswith("_") else function
    found = evaluate(call, args, kwargs, inputs)
    if any(y.is_complex() for y in found[0]):
        return record | {"lacks": "a complex result"}
    arbitrary = "empty" in op.name or not state.equal(torch.get_rng_state())
    precise = [], []
    with suppress(RuntimeError):
        precise = evaluate(call, args, kwargs, inputs, widen=True)
    outputs, gradients = ([describe_result(*pair) for pair in zip_longest(*both)] for both in zip(found, precise))
    return record | {"outputs": outputs, "gradients": [] if arbitrary else gradients, "arbitrary": arbitrary}


def export_entry(op, dtypes):
    torch.manual_seed(0)
    for dtype in dtypes:
        if op.supports_dtype(dtype, "cpu"):
            # The embeddings hold back their samples with `padding_idx` and `max_norm` where a gradient is asked for.
            for gradient in {dtype.is_floating_point and op.supports_autograd, *([False] if ".embedding" in op.name else [])}:
                yield from (export_sample(op, sample) for sample in op.sample_inputs("cpu", dtype, requires_grad=gradient))
    if op.error_inputs_func:
        yield from (export_sample(op, error.sample_input, refused=True) for error in op.error_inputs("cpu"))


def main(folder, dtype_names, *names):
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    dtypes = [getattr(torch, name) for name in dtype_names.split(",")]
    spellings = [(op, {sconce_name(op), *(camel_case(alias.name) for alias in op.aliases)}) for op in op_db]
    for name in names:
        samples = [sample for op, known in spellings if name in known for sample in export_entry(op, dtypes)]
        (Path(folder) / f"{name}.json").write_text(json.dumps(samples))


if __name__ == "__main__":
    main(*sys.argv[1:])
