"""Reads the cases that export-cases.js prints, runs them on PyTorch, and writes ../expected."""

import base64
import json
import math
import os
import sys
import warnings
from pathlib import Path

# The same kernels on every machine, so that a second run changes nothing.
os.environ.update(ATEN_CPU_CAPABILITY="default", MKL_CBWR="COMPATIBLE")

import numpy
import torch

import interpreter

HERE = Path(__file__).parent
WHOLE_UP_TO = 160
NUDGE = 2.0**-40
REFUSALS = (RuntimeError, IndexError, ValueError, ZeroDivisionError)


def weights(count, stream):
    """`weight` in random.ts."""
    return (2 * ((torch.arange(count) * 37 + stream * 11) % 61) - 61).double() / 32


def sample_positions(count):
    """`samplePositions` in expected.ts."""
    return [*range(4), *(4 + math.floor((i + 0.5) * (count - 12) / 20) for i in range(20)), *range(count - 8, count)]


def evaluate(case, precision=None, nudge=lambda x: x):
    """Gives the outputs, the positions of those that require gradients, and the gradient of each input.

    With a `precision`, the float inputs are rounded to their own dtypes and then computed on in that one.
    """
    torch.manual_seed(0)
    inputs = []
    for spec, encoded in zip(case["inputs"], case["elements"]):
        raw = numpy.frombuffer(base64.b64decode(encoded), "<i8" if spec["dtype"] == "int64" else "<f8")
        x = torch.tensor(raw).to(getattr(torch, spec["dtype"])).reshape(spec["shape"]).clone()
        if precision and x.is_floating_point():
            x = nudge(x.to(precision))
        inputs.append(x.requires_grad_(spec["gradient"]))
    outputs, leaves = interpreter.run(case, inputs)
    tracked = [i for i, output in enumerate(outputs) if output.requires_grad]
    asked = [i for i, leaf in enumerate(leaves) if leaf.requires_grad]
    gradients = [None] * len(leaves)
    if tracked and asked:
        roots = [outputs[i] for i in tracked]
        seeds = [nudge(weights(y.numel(), k)).to(y.dtype).reshape(y.shape) for k, y in enumerate(roots)]
        zeros = case.get("departure") == "zero-gradient"
        found = torch.autograd.grad(roots, [leaves[i] for i in asked], seeds, allow_unused=True, materialize_grads=zeros)
        for i, gradient in zip(asked, found):
            gradients[i] = gradient
    return outputs, tracked, gradients


def results(case, precision, nudge=lambda x: x):
    outputs, _, gradients = evaluate(case, precision, nudge)
    return [x if x is None else x.detach().double() for x in outputs + gradients]


def largest(x, below=math.inf):
    kept = x.abs()[x.abs() < below]
    return kept.max().item() if kept.numel() else 0.0


def measure_scales(case, exact):
    """For each result, the size that its rounding errors are relative to. tolerance.ts says how it is used."""
    sizes = [0.0 if x is None else largest(x) for x in exact]
    scales = list(sizes)
    if case["accuracy"] == "seeded":
        return [float(math.ceil(size)) for size in sizes]
    # Where a function saturates, as softmax does, its small gradient is a difference of terms of this size.
    outputs = exact[: len(exact) - len(case["inputs"])]
    for i in range(len(outputs), len(exact)):
        if exact[i] is not None and exact[i].numel():
            scales[i] = max(scales[i], *(min(largest(y), 1) * min(y.numel() / exact[i].numel(), 1) for y in outputs))

    def include(others, unit, jump):
        for i, (x, other) in enumerate(zip(exact, others)):
            # A change beyond `jump` comes from crossing a kink, which is no rounding error.
            if x is not None and other is not None and x.shape == other.shape:
                scales[i] = max(scales[i], largest(other - x, jump(sizes[i])) / unit)

    for frequency in (1009, 2003, 4001):
        # The nudge is a function of the value, so ties stay ties.
        nudged = results(case, torch.float64, lambda x: x * (1 + NUDGE * (x * frequency).cos().nan_to_num()))
        include(nudged, NUDGE, lambda size: 2.0**-24 * max(size, 1))
    include(results(case, torch.float32), 4 * torch.finfo(torch.float32).eps, lambda size: size / 20)
    return [float(f"{min(scale, 1e308):.2g}") for scale in scales]


def encode(x, scale, seeded):
    flat = x.detach().contiguous().reshape(-1)
    digest = []
    if seeded:
        flat = flat[:0]
    elif len(flat) > WHOLE_UP_TO:
        terms = flat.double().nan_to_num(0, 0, 0) if x.is_floating_point() else flat.int().double()
        digest = [math.fsum((terms * weights(len(flat), 0)).tolist()) if largest(terms) < 1e100 else None]
        flat = flat[sample_positions(len(flat))]
    if x.is_floating_point():
        flat = flat.masked_fill(flat.isnan(), math.nan)
    data = base64.b64encode(flat.clone(memory_format=torch.contiguous_format).view(torch.uint8).numpy()).decode() if len(flat) else ""
    return [str(x.dtype).removeprefix("torch."), list(x.shape), data, *([scale] if scale or digest else []), *digest]


def lacks_kernel(error):
    return "not implemented for" in str(error) or "dtypes on CPU" in str(error)


def run_natively(case):
    try:
        return evaluate(case)
    except REFUSALS as error:
        halves = {spec["dtype"] for spec in case["inputs"] if "float" in spec["dtype"]} & {"float16", "bfloat16"}
        if not (halves and lacks_kernel(error)):
            raise
    # Where PyTorch has no 16-bit kernel, the reference is its float32 one, rounded.
    outputs, tracked, gradients = evaluate(case, torch.float32)
    dtype = getattr(torch, halves.pop())
    narrow = lambda x: x.to(dtype) if x is not None and x.is_floating_point() else x
    return [narrow(x) for x in outputs], tracked, [narrow(x) for x in gradients]


def answer(case):
    """The stored form of a case's result, which expected.ts reads."""
    if case.get("departure") == "refuses":
        return ["refused"]
    try:
        outputs, tracked, gradients = run_natively(case)
    except REFUSALS as error:
        case["error"] = error
        return ["unimplemented" if lacks_kernel(error) else "refused"]
    assert not case["throws"], "the case expects an error, and PyTorch gives none"

    found, accuracy = outputs + gradients, case["accuracy"]
    widened = [
        x is not None and x.is_floating_point() and (i >= len(outputs) or accuracy in ("accumulated", "seeded"))
        for i, x in enumerate(found)
    ]
    scales = [0] * len(found)
    if any(widened):
        exact = results(case, torch.float64)
        scales = [scale if wide else 0 for scale, wide in zip(measure_scales(case, exact), widened)]
        found = [exact[i].to(x.dtype) if widened[i] else x for i, x in enumerate(found)]
    stored = [x if x is None else encode(x, scale, accuracy == "seeded") for x, scale in zip(found, scales)]
    return [stored[: len(outputs)], *([tracked, stored[len(outputs) :]] if tracked else [])]


def render(cases):
    lines, families = {}, {}
    for case in cases:
        try:
            lines[case["key"]] = json.dumps([case["key"], case["label"], *answer(case)], separators=(",", ":"))
        except Exception as error:
            error.add_note(f"in {case['title']}")
            raise
        if "family" in case and not case["throws"]:
            families.setdefault(case["family"], []).append(case)
    broken = [family[0] for family in families.values() if all("error" in case for case in family)]
    if broken:
        sys.exit("\n".join(f"PyTorch refuses {case['title']} in every dtype: {case['error']}" for case in broken))
    return "export default `\n" + "\n".join(lines.values()) + "\n`;\n"


def main():
    version = torch.__version__.split("+")[0]
    if f"torch=={version}" not in (HERE / "requirements.txt").read_text().split():
        sys.exit(f"{sys.executable} has PyTorch {version}. Install {HERE / 'requirements.txt'}, or set PYTHON")
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.backends.mkldnn.enabled = False

    tables = json.load(sys.stdin, object_hook=interpreter.from_json)
    files = {f"{name}.js": render(cases) for name, cases in tables.items() if cases is not None}
    imports = "".join(f"import {name} from './{name}.js';\n" for name in tables)
    files["index.js"] = f"{imports}\nexport const files = [{', '.join(tables)}];\n"
    files["index.d.ts"] = "export declare const files: readonly string[];\n"

    folder = HERE.parent / "expected"
    for stale in folder.iterdir():
        if stale.name not in files and stale.stem not in tables:
            stale.unlink()
    for name, text in files.items():
        (folder / name).write_text(f"// Written by generator/generate.py from PyTorch {version}.\n{text}")
    print(f"{sum(len(cases or []) for cases in tables.values())} cases, {sum(map(len, files.values())) / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
