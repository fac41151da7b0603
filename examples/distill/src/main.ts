/** Trains the Fashion-MNIST network, distils it into a smaller one, and scores both. */
import { readCommandLine, wholeNumber } from '@sconce/example-common/flags';
import { fail, showProgress, start } from '@sconce/example-common/run';
import { DATA_FLAG, loadImages } from '@sconce/example-fashion-mnist/data';
import { Classifier, EPOCHS, report, train } from '@sconce/example-fashion-mnist/model';
import { distill, STUDENT_WIDTH } from './distill.js';

const { backend, seed, epochs, data } = readCommandLine({
  usage: 'npm run distill -- [flags]\n\nTrains the Fashion-MNIST network, then has it teach a smaller one.',
  flags: { epochs: wholeNumber('passes over the images for each network', EPOCHS, 1, 1000), data: DATA_FLAG },
});
await start(backend, seed);

const training = await loadImages(data, 'train', { shuffle: true }).catch(fail);
const test = await loadImages(data, 't10k').catch(fail);
const steps = epochs * training.length;

const teacher = new Classifier();
await showProgress(train(teacher, training, epochs), steps);
console.log(`teacher's ${await report(teacher, test)}\n`);

const student = new Classifier(STUDENT_WIDTH);
await showProgress(distill(student, teacher, training, epochs), steps);
console.log(`student's ${await report(student, test)}`);
