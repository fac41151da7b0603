"""The PyTorch engine, in eager mode. src/job.ts describes the tasks and the protocol.

Each task gives a function that does one call, and one that names the outputs, given that call's result.
"""

import itertools
import sys
import time

from job import answer, inputs, job, sample, torch, version, with_weights, write_output
from pronouncer import Pronouncer
from torch import nn
from torch.nn import functional

x, target = inputs.get("x"), inputs.get("target")


def named(value, grads=()):
    return {"value": value, **{f"grad.{name}": grad for name, grad in grads}}


def forward_and_backward(leaves, loss):
    tensors = [leaf.requires_grad_() for leaf in leaves.values()]

    def call():
        value = loss()
        return value, torch.autograd.grad(value, tensors)

    return call, lambda result: named(result[0], zip(leaves, result[1]))


def training_step(model, lr, loss):
    adam = torch.optim.Adam(model.parameters(), lr=lr)

    def call():
        adam.zero_grad()
        value = loss()
        value.backward()
        adam.step()
        return value

    return call, lambda value: named(value, ((name, p.grad) for name, p in model.named_parameters()))


def matmul(transposeA, transposeB):
    left = inputs["a"].mT if transposeA else inputs["a"]
    right = inputs["b"].mT if transposeB else inputs["b"]
    return lambda: left @ right, named


def softmin():
    module = nn.Softmin(1)
    return lambda: module(x), named


def classifier_step(layers, lr):
    model = with_weights(nn.Sequential(*layers))
    return training_step(model, lr, lambda: functional.nll_loss(model(x).log_softmax(1), target))


def mlp(widths, lr):
    layers = [layer for pair in itertools.pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return classifier_step(layers[:-1], lr)


def cnn(channels, lr):
    pairs = itertools.pairwise(channels)
    blocks = [layer for pair in pairs for layer in (nn.Conv2d(*pair, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))]
    classes, features = inputs[f"{len(blocks) + 1}.weight"].shape
    return classifier_step([*blocks, nn.Flatten(), nn.Linear(features, classes)], lr)


def nll():
    return forward_and_backward({"x": x}, lambda: functional.nll_loss(x.log_softmax(1), target))


def kldiv():
    return forward_and_backward({"x": x}, lambda: functional.kl_div(x, target, reduction="batchmean"))


def ctc():
    frames, batch, _ = x.shape
    lengths = [frames] * batch, [target.shape[1]] * batch
    call, name_outputs = forward_and_backward({"x": x}, lambda: functional.ctc_loss(x, target, *lengths))

    def with_true_derivative(result):
        # PyTorch's gradient has an extra exp(x), which a log-softmax before the loss would cancel. Sconce's does not.
        outputs = name_outputs(result)
        return {**outputs, "grad.x": outputs["grad.x"] - x.exp() / target.numel()}

    return call, with_true_derivative


def adaptive(classes, cutoffs):
    model = with_weights(nn.AdaptiveLogSoftmaxWithLoss(x.shape[1], classes, cutoffs))
    return forward_and_backward({"x": x, **dict(model.named_parameters())}, lambda: model(x, target).loss)


def pronounce(sizes, targetLengths, lr):
    model = with_weights(Pronouncer(**sizes))
    return training_step(model, lr, lambda: model.loss(inputs["letters"], target, targetLengths))


TASKS = {task.__name__: task for task in (matmul, softmin, mlp, cnn, nll, kldiv, ctc, adaptive, pronounce)}


def check(call, name_outputs):
    for _ in range(job["checkCalls"]):
        result = call()
    outputs = name_outputs(result)
    for name, tensor in outputs.items():
        write_output(name, tensor)
    answer(outputs=list(outputs), version=version)


def main():
    task = dict(job["task"])
    call, name_outputs = TASKS[task.pop("kind")](**task)
    check(call, name_outputs)

    sys.stdin.readline()
    budget = job["budgetMs"]
    sample(call, budget)
    samples = []
    end = time.perf_counter() + budget / 1000
    while not samples or time.perf_counter() < end:
        samples.append(sample(call, budget / job["sampleCount"]))
    answer(samples=samples)


main()
