"""What the PyTorch twins of the examples share. Run a twin with the PyTorch of the testkit, and it rewrites losses.json."""

import itertools
import json
from pathlib import Path

import torch

STEPS = 50
NUDGED_RUNS = 12


def with_formula_weights(model, dtype, nudge):
    """`withFormulaWeights` in support.ts. A `nudge` other than 0 seeds a change of about one float32 ulp to each weight."""
    state = 1
    noise = torch.Generator().manual_seed(nudge)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            draws = []
            for _ in range(parameter.numel()):
                state = state * 48271 % 2147483647
                draws.append(2 * state / 2147483647 - 1)
            values = torch.tensor(draws, dtype=torch.float64).view_as(parameter)
            if parameter.dim() > 1:
                values /= parameter[0].numel() ** 0.5
            else:
                values = values / 10 + name.endswith("weight")
            if nudge:
                values *= 1 + torch.randn(values.shape, generator=noise, dtype=torch.float64) * 2**-23
            parameter.copy_(values)
    return model.to(dtype)


def fit(model, batches, epochs, max_lr, loss_of, max_norm=None):
    """The first losses of `fit` in src/fit.ts."""
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr, total_steps=epochs * len(batches))
    losses = []
    for batch in batches[:STEPS]:
        optimizer.zero_grad()
        loss = loss_of(*batch)
        loss.backward()
        if max_norm:
            torch.nn.utils.clip_grad_norm_(model.parameters(), max_norm)
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
    return losses


def write_losses(script, run):
    """Stores the float32 losses of `run(prepare)`, where `prepare` gives a model its weights, and their drift.

    The drift is how far PyTorch has strayed from them by each step, relatively, in float64 or from nudged weights.
    """
    torch.set_num_threads(1)
    variants = [(torch.float32, 0), (torch.float64, 0), *((torch.float32, i + 1) for i in range(NUDGED_RUNS))]
    losses, *others = (run(lambda model: with_formula_weights(model, *variant)) for variant in variants)
    gaps = [max(abs(other[step] / loss - 1) for other in others) for step, loss in enumerate(losses)]
    steps = [{"loss": float(f"{loss:.8g}"), "drift": float(f"{drift:.1e}")} for loss, drift in zip(losses, itertools.accumulate(gaps, max))]
    lines = ",\n".join(f"  {{ {json.dumps(step)[1:-1]} }}" for step in steps).replace("e-0", "e-")
    Path(script).with_name("losses.json").write_text(f"[\n{lines}\n]\n")
