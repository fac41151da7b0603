"""The example in PyTorch. It writes losses.json. Set FASHION_MNIST to the data's folder, if that is not Debian's."""

import gzip
import os
import sys
from pathlib import Path

import torch
from torch import nn

sys.path.append(str(Path(__file__).parents[2] / "common/test"))
from twin import fit, write_losses

FOLDER = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))


def read(name, header):
    return torch.frombuffer(bytearray(gzip.decompress((FOLDER / name).read_bytes())), dtype=torch.uint8)[header:]


images = read("train-images-idx3-ubyte.gz", 16).view(-1, 1, 28, 28)
batches = list(zip(images.split(64), read("train-labels-idx1-ubyte.gz", 8).long().split(64)))


def block(start, end):
    return nn.Sequential(nn.Conv2d(start, end, 3, padding=1, bias=False), nn.MaxPool2d(2), nn.BatchNorm2d(end), nn.ReLU())


class Classifier(nn.Module):
    def __init__(self, width=16):
        super().__init__()
        head = [nn.Flatten(), nn.Linear(2 * width * 7 * 7, 4 * width), nn.ReLU(), nn.Linear(4 * width, 10)]
        self.layers = nn.Sequential(block(1, width), block(width, 2 * width), *head)

    def forward(self, images):
        return self.layers(images.to(self.layers[-1].weight.dtype) / 255)


def run(prepare):
    model = prepare(Classifier())
    return fit(model, batches, 2, 5e-3, lambda images, labels: nn.functional.cross_entropy(model(images), labels))


if __name__ == "__main__":
    write_losses(__file__, run)
