/** Trains a convolutional network on Fashion-MNIST, and scores it on the test images. */
import { readCommandLine, wholeNumber } from '@sconce/example-common/flags';
import { fail, showProgress, start } from '@sconce/example-common/run';
import { DATA_FLAG, loadImages } from './data.js';
import { Classifier, EPOCHS, report, train } from './model.js';

const { backend, seed, epochs, data } = readCommandLine({
  usage: 'npm run fashion-mnist -- [flags]\n\nTrains a convolutional network to tell ten kinds of clothes apart.',
  flags: { epochs: wholeNumber('passes over the images', EPOCHS, 1, 1000), data: DATA_FLAG },
});
await start(backend, seed);

const training = await loadImages(data, 'train', { shuffle: true }).catch(fail);
const test = await loadImages(data, 't10k').catch(fail);

const model = new Classifier();
await showProgress(train(model, training, epochs), epochs * training.length);
console.log(await report(model, test));
