/** A convolutional network for Fashion-MNIST, and how to train and score it. It runs on any backend. */
import type { Tensor } from '@sconce/core';
import { nn } from '@sconce/core';
import { type Batches, evaluate, fit } from '@sconce/example-common/fit';

/** Passes over the training images. */
export const EPOCHS = 2;
/** The highest learning rate. */
export const MAX_LR = 5e-3;

/** Halves the side of an image. Pooling comes early, so that the last two layers see a quarter of the pixels. */
const block = (from: number, to: number) =>
  new nn.Sequential(
    new nn.Conv2d(from, to, 3, { padding: 1, bias: false }),
    new nn.MaxPool2d(2),
    new nn.BatchNorm2d(to),
    new nn.ReLU(),
  );

/** Two convolutional blocks and two linear layers. */
export class Classifier extends nn.Module {
  layers;

  /** `width` is the number of channels in the first block, and sets the size of every other layer. */
  constructor(width = 16) {
    super();
    this.layers = new nn.Sequential(
      block(1, width),
      block(width, 2 * width),
      new nn.Flatten(),
      new nn.Linear(2 * width * 7 * 7, 4 * width),
      new nn.ReLU(),
      new nn.Linear(4 * width, 10),
    );
  }

  /** Takes images as `[N, 1, 28, 28]` bytes, and gives a score for each class as `[N, 10]`. */
  forward(images: Tensor): Tensor {
    return this.layers.forward(images.div(255));
  }
}

/** Trains `model` on the labels, and yields the loss of each step. */
export function train(model: Classifier, batches: Batches, epochs = EPOCHS): AsyncGenerator<number> {
  const lossOf = (images: Tensor, labels: Tensor) => nn.functional.crossEntropy(model.forward(images), labels);
  return fit(model, batches, { epochs, maxLr: MAX_LR, lossOf });
}

/** The size of `model` and the share of `batches` that it gets right, as text. */
export async function report(model: Classifier, batches: Batches): Promise<string> {
  const accuracy = await evaluate(model, batches, (images, labels) => model.forward(images).argmax(1).eq(labels).sum());
  const size = model.parameters().reduce((sum, parameter) => sum + parameter.numel(), 0);
  return `test accuracy: ${(100 * accuracy).toFixed(2)}%, with ${size} parameters`;
}
