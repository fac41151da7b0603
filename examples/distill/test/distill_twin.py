"""The example in PyTorch, with an untrained teacher. It writes losses.json."""

import sys
from pathlib import Path

import torch
from torch import nn

sys.path.append(str(Path(__file__).parents[2] / "fashion-mnist/test"))
from fashion_twin import Classifier, batches, fit, write_losses


def run(prepare):
    teacher, student = prepare(Classifier()).eval(), prepare(Classifier(4))
    divergence = nn.KLDivLoss(reduction="batchmean", log_target=True)
    with torch.no_grad():
        teacher.layers[-1].weight *= 50

    def loss_of(images, labels):
        with torch.no_grad():
            taught = (teacher(images) / 2).log_softmax(1)
        scores = student(images)
        return 0.7 * 4 * divergence((scores / 2).log_softmax(1), taught) + 0.3 * nn.functional.cross_entropy(scores, labels)

    return fit(student, batches, 2, 1e-2, loss_of)


write_losses(__file__, run)
