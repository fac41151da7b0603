import * as torch from '@sconce/core';
import { testFirstLosses, withFormulaWeights } from '../../common/test/support.js';
import { loadImages } from '../../fashion-mnist/src/data.js';
import { Classifier } from '../../fashion-mnist/src/model.js';
import { describeWithData, FOLDER } from '../../fashion-mnist/test/support.js';
import { distill, STUDENT_WIDTH } from '../src/distill.js';
import expected from './losses.json';

describeWithData(() => {
  testFirstLosses(expected, async () => {
    const [teacher, student] = [new Classifier(), new Classifier(STUDENT_WIDTH)].map(withFormulaWeights);
    // An untrained teacher finds all classes about as likely, so this gives it opinions.
    torch.noGrad(() => teacher.layers.at(-1).weight.mul_(50));
    return distill(student, teacher, await loadImages(FOLDER, 'train'));
  });
});
