"""Reads the job in the folder named on the command line. src/job.ts describes its files."""

import itertools
import json
import math
import sys
import time
import warnings
from pathlib import Path

warnings.filterwarnings("ignore", "Failed to initialize NumPy")

import torch

folder = Path(sys.argv[-1])
job = json.loads((folder / "job.json").read_text())
torch.set_num_threads(job["threads"])
version = f"{torch.__version__}, threads: {torch.get_num_threads()}"


def read_input(name, shape, dtype):
    data = torch.from_file(str(folder / f"in.{name}"), size=math.prod(shape), dtype=getattr(torch, dtype))
    return data.view(shape).to(torch.int64 if dtype == "int32" else torch.float32, copy=True)


inputs = {name: read_input(name, **layout) for name, layout in job["inputs"].items()}


def with_weights(model):
    model.load_state_dict({name: inputs[name] for name in model.state_dict()})
    return model


def write_output(name, tensor):
    path = folder / f"out.{name}"
    path.unlink(missing_ok=True)
    torch.from_file(str(path), shared=True, size=tensor.numel()).copy_(tensor.detach().flatten())


def sample(call, ms):
    """The mean milliseconds a call, over calls that fill `ms`."""
    start = time.perf_counter()
    for calls in itertools.count(1):
        call()
        elapsed = 1000 * (time.perf_counter() - start)
        if elapsed >= ms:
            return elapsed / calls


def answer(**message):
    print(json.dumps(message), flush=True)
