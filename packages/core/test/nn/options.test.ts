import * as torch from '@sconce/core';
import { nn } from '@sconce/core';
import { expect, test } from 'vitest';
import { expectError, longs, useWatched } from '../backends.js';

await useWatched();
const { ArgumentError } = torch;

test('every constructor form gives the same options', () => {
  const { AdaptiveLogSoftmaxWithLoss: Adaptive, AdaptiveLogSoftmaxWithLossOptions: Options } = nn;
  const expected = { inFeatures: 8, nClasses: 10, cutoffs: [4, 8], divValue: 2, headBias: true };
  for (const module of [
    new Adaptive(new Options(8, 10, [4, 8]).divValue(2).headBias(true)),
    new Adaptive(8, 10, [4, 8], { divValue: 2, headBias: true }),
    new nn.AdaptiveLogSoftmaxWithLossImpl(expected),
  ]) {
    expect(module.options.toObject()).toEqual(expected);
    expect(module.options).toBeInstanceOf(Options);
  }
  expect(new nn.KLDivLossOptions('batchmean').toObject()).toEqual({ reduction: torch.kBatchMean, logTarget: false });
  expect(new nn.NLLLoss(undefined).options.ignoreIndex()).toBe(-100);
});

test('a method reads with no argument, and chains with one, even undefined', () => {
  const options = new nn.EmbeddingOptions(4, 2);
  expect(options.paddingIdx(0)).toBe(options);
  expect(options.paddingIdx()).toBe(0);
  expect(options.paddingIdx(undefined).paddingIdx()).toBeUndefined();
});

test('a module copies the options that it is given or assigned', () => {
  const options = new nn.SoftminOptions(0);
  const module = new nn.Softmin(options);
  options.dim(1);
  expect(module.options.dim()).toBe(0);
  module.options = options;
  options.dim(2);
  expect(module.options.dim()).toBe(1);
  expect(module.forward(torch.ones([1, 2])).tolist()).toEqual([[0.5, 0.5]]);
  module.options = { dim: 0 };
  expect(module.forward(torch.ones([1, 2])).tolist()).toEqual([[1, 1]]);

  const cutoffs = [2];
  const adaptive = new nn.AdaptiveLogSoftmaxWithLossOptions(4, 6, cutoffs);
  cutoffs.push(3);
  expect(adaptive.cutoffs()).toEqual([2]);
});

test('the functional API takes an instance', () => {
  const options = new nn.NLLLossOptions().reduction('sum');
  expect(nn.functional.nllLoss(torch.full([2, 2], -1), longs([0, 1]), options).item()).toBe(2);
});

test.each([
  [() => new nn.NLLLoss({ ignore_index: 1 }), "NLLLoss: unknown option 'ignore_index'. Did you mean 'ignoreIndex'?"],
  [() => new nn.NLLLossOptions().reduction('batchmean'), "reduction must be one of 'none', 'mean', 'sum'"],
  [() => new nn.Softmin(), 'Softmin: dim is required'],
  [() => new nn.Softmin(new nn.SoftmaxOptions(1)), 'expected SoftminOptions, got SoftmaxOptions'],
  [() => new nn.Linear(2, 1.5), 'outFeatures must be an integer of at least 0, got 1.5'],
  [() => new nn.Linear(2, 3, false), 'takes (inFeatures, outFeatures, { bias, dtype, device }), got (2, 3, false)'],
  [() => new nn.Linear(2, 3, { inFeatures: 4 }), 'inFeatures is given both by position and by name'],
  [() => new nn.AdaptiveLogSoftmaxWithLoss(4, 6, [2.5]), 'cutoffs[0] must be an integer'],
  [() => Object.assign(new nn.CTCLoss(), { options: { blank: -1 } }), 'blank must be an integer of at least 0'],
])('refuses %s', (make, text) => expectError(make, ArgumentError, text));

test('users can declare their own', () => {
  class BlockOptions extends nn.defineOptions('Block', ['width'], (is) => ({
    width: is.integer(1),
    mode: is.choice('fast', 'exact').default('fast'),
  })) {}
  expect(new BlockOptions(3).mode('exact').toObject()).toEqual({ width: 3, mode: 'exact' });
  expectError(() => new BlockOptions(0), ArgumentError, 'Block: width must be an integer of at least 1');
});
