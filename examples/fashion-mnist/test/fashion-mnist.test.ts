import { cpu } from '@sconce/backend-cpu';
import * as torch from '@sconce/core';
import { expect, test } from 'vitest';
import { testFirstLosses, withFormulaWeights } from '../../common/test/support.js';
import { loadImages } from '../src/data.js';
import { Classifier, report, train } from '../src/model.js';
import expected from './losses.json';
import { describeWithData, FOLDER } from './support.js';

describeWithData(() => {
  testFirstLosses(expected, async () => train(withFormulaWeights(new Classifier()), await loadImages(FOLDER, 'train')));

  test('a network that always gives one class gets a tenth of the test images right', async () => {
    await torch.use(cpu());
    const model = new Classifier(1);
    torch.nn.init.zeros_(model.layers.at(-1).weight);
    expect(await report(model, await loadImages(FOLDER, 't10k'))).toBe('test accuracy: 10.00%, with 479 parameters');
  });
});

test('says how to get the data when it is missing', async () => {
  await expect(loadImages('no-such-folder', 'train')).rejects.toThrow('apt install dataset-fashion-mnist');
});
