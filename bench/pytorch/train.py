"""The twin of the training run in examples/pronounce, on the weights, sizes and batches in the job."""

import itertools
import time

from job import answer, job, torch, version, with_weights
from pronouncer import Pronouncer

task = job["task"]
model = with_weights(Pronouncer(**task["sizes"]))
adam = torch.optim.Adam(model.parameters(), lr=task["lr"])
# Made before the clock starts, since Python is slow to turn lists into tensors. Sconce makes its own on the clock.
batches = [(torch.tensor(b["letters"]), torch.tensor(b["targets"]), b["targetLengths"]) for b in task["batches"]]

losses = []
start = time.perf_counter()
for step, batch in enumerate(batches):
    adam.param_groups[0]["lr"] = task["lr"] * (1 - step / len(batches))
    adam.zero_grad()
    loss = model.loss(*batch)
    loss.backward()
    adam.step()
    losses.append(loss.item())
seconds = time.perf_counter() - start

with torch.no_grad():
    paths = [path for letters in task["heldOut"] for path in model(torch.tensor(letters)).argmax(2).T.tolist()]
guesses = [[phoneme for phoneme, _ in itertools.groupby(path) if phoneme != 0] for path in paths]
answer(version=version, seconds=seconds, losses=losses, guesses=guesses)
