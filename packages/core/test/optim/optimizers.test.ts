import * as torch from '@sconce/core';
import { nn, optim } from '@sconce/core';
import { describe, expect, test } from 'vitest';
import { expectError, leaf, useWatched, watchedBackend } from '../backends.js';

const backend = await useWatched();
const { ArgumentError } = torch;

function train(optimizer, steps = 1) {
  const params = optimizer.paramGroups.flatMap((group) => group.params);
  for (let i = 0; i < steps; i++) {
    torch.scope(() => {
      optimizer.zeroGrad();
      for (const param of params) param.mul(param).sum().backward();
      optimizer.step();
    });
  }
}

test("SGD's first step fills the momentum undamped", () => {
  const param = leaf([1]);
  const sgd = new optim.SGD([param], { lr: 0.25, momentum: 0.5, dampening: 0.5 });
  train(sgd);
  expect(param.tolist()).toEqual([0.5]);
  train(sgd);
  expect([param.tolist(), sgd.state.get(param).momentum_buffer.tolist()]).toEqual([[0.125], [1.5]]);
});

test("a group's explicit value wins, and its options can be assigned", () => {
  const [a, b, idle] = [leaf([1]), leaf([1]), leaf([1])];
  const sgd = new optim.SGD(
    [{ params: [a] }, { params: b, weightDecay: 0 }],
    new optim.SGDOptions(0.25).weightDecay(1),
  );
  train(sgd);
  expect([a.item(), b.item()]).toEqual([0.25, 0.5]);
  sgd.paramGroups[0].lr = 0;
  sgd.addParamGroup({ params: [idle] });
  sgd.step();
  expect([a.item(), b.item(), idle.item()]).toEqual([0.25, 0, 1]);
  expectError(() => Object.assign(sgd.paramGroups[0], { lr: Number.NaN }), ArgumentError, 'lr must be a number');
});

test('step runs a closure with gradients on, and invalidates values saved for backward', () => {
  const param = leaf([3]);
  const sgd = new optim.SGD([param], 0.5);
  const stale = param.mul(param);
  const closure = () => {
    const loss = param.mul(2).sum();
    loss.backward();
    return loss;
  };
  expect([torch.noGrad(() => sgd.step(closure)).item(), param.item()]).toEqual([6, 2]);
  expectError(() => stale.backward(), torch.AutogradError, 'modified');
  sgd.zeroGrad();
  expect(param.grad).toBeUndefined();
});

test.each([
  [() => new optim.SGD([]), ArgumentError, 'is empty'],
  [() => new optim.SGD(leaf([1])), ArgumentError, 'expected a list of tensors'],
  [() => new optim.Adam(new nn.Linear(1, 1)), ArgumentError, 'model.parameters()'],
  [() => new optim.Adam([leaf([1]).add(1)]), torch.AutogradError, 'Only a leaf'],
  [(p) => new optim.Adam([p, p]), ArgumentError, 'given twice'],
  [(p) => new optim.Adam([{ params: [p] }, { params: [p] }]), ArgumentError, 'given twice'],
  [(p) => new optim.Adam([{ params: [p], weight_decay: 1 }]), ArgumentError, "Did you mean 'weightDecay'"],
  [(p) => new optim.Adam([p], { betas: [0.9, 1] }), ArgumentError, 'betas[1] must be in [0, 1)'],
  [(p) => new optim.SGD([p], { lr: -1 }), ArgumentError, 'lr must be at least 0'],
  [(p) => new optim.SGD([p], { nesterov: true }), ArgumentError, 'nesterov needs a momentum'],
])('refuses %s', (make, kind, text) => expectError(() => make(leaf([1])), kind, text));

describe.each([
  ['SGD', { lr: 0.1, momentum: 0.9 }, ['momentum_buffer']],
  ['Adam', { lr: 0.1, amsgrad: true }, ['step', 'exp_avg', 'exp_avg_sq', 'max_exp_avg_sq']],
])('%s', (name, options, keys) => {
  const start = (params = [leaf([1, -2])]) => [new optim[name](params, options), ...params];

  test('neither allocates nor compiles as the learning rate changes', () => {
    const [optimizer] = start();
    train(optimizer, 2);
    const before = [backend.live.size, backend.programs.size];
    optimizer.paramGroups[0].lr = 0.03;
    train(optimizer, 3);
    expect([backend.live.size, backend.programs.size]).toEqual(before);
  });

  test("resumes exactly from a state dict in PyTorch's layout", () => {
    const [first, a] = start();
    train(first, 3);
    const saved = first.stateDict();
    expect(Object.keys(saved.state[0])).toEqual(keys);
    expect(saved.param_groups).toMatchObject([{ lr: 0.1, weight_decay: 0, params: [0] }]);
    saved.param_groups[0].foreach = null;
    if (name === 'Adam') saved.state[0].step = torch.tensor(3);
    const b = leaf(a.tolist());
    const second = new optim[name]([b]);
    torch.scope(() => second.loadStateDict(saved));
    train(first, 3);
    train(second, 3);
    expect(b.tolist()).toEqual(a.tolist());
  });

  test('refuses a state dict that does not fit, and changes nothing', () => {
    const other = new optim[name === 'SGD' ? 'Adam' : 'SGD']([leaf([1, 2])], name === 'SGD' ? {} : { momentum: 1 });
    const target = new optim[name]([leaf([1, 2])]);
    for (const [source, text] of [
      [start([leaf([1])])[0], 'must have shape [2], got [1]'],
      [start([leaf([1, 2]), leaf([1])])[0], 'expected groups of [1] parameters, got [2]'],
      [other, 'must have the keys'],
    ]) {
      train(source);
      expect(() => target.loadStateDict(source.stateDict())).toThrow(text);
    }
    expect([target.state.size, target.paramGroups[0].lr]).toEqual([0, 1e-3]);
  });

  test('keeps its state when the module moves', async () => {
    await torch.registerBackend(watchedBackend('gpu', { sync: false }));
    const module = new nn.Linear(2, 2);
    const reference = module.clone();
    const [[moving], [staying]] = [start(module.parameters()), start(reference.parameters())];
    train(moving);
    module.to('float64');
    train(moving);
    module.to('gpu');
    train(moving);
    await module.toAsync('cpu');
    await moving.moveStateAsync();
    train(moving);
    train(staying, 4);
    expect(module.weight.sub(reference.weight).abs().max().item()).toBeLessThan(1e-6);
  });
});

describe.each([
  ['SGD', {}],
  ['SGD', { momentum: 0.9, nesterov: true }],
  ['SGD', { momentum: 0.9, dampening: 0.5 }],
  ['Adam', { amsgrad: true, betas: [0, 0.9] }],
  ['AdamW', {}],
  ['Adagrad', { lrDecay: 0.5 }],
  ['RMSprop', { momentum: 0.5, centered: true }],
])('%s %j', (name, options) => {
  const start = (values = [1, -2]) => {
    const param = leaf(values);
    return [new optim[name]([param], { lr: 0.1, ...options }), param];
  };
  const expectClose = (a, b) => expect(a.sub(b).abs().max().item()).toBeLessThan(1e-6);

  test('a step that a gradient scaler skips changes nothing, and nothing is read', () => {
    const [[guarded, a], [plain, b]] = [start(), start()];
    const read = backend.elementsRead;
    for (const skip of [1, 0, 3, 0, 1]) {
      guarded.foundInf = torch.tensor(skip);
      a.grad = skip ? torch.tensor([Number.NaN, Infinity]) : a.detach().mul(2);
      guarded.step();
    }
    guarded.foundInf = undefined;
    train(guarded);
    expect(backend.elementsRead).toBe(read);
    train(plain, 3);
    expectClose(a, b);

    const [resumed, c] = start(a.tolist());
    resumed.loadStateDict(guarded.stateDict());
    if (name !== 'SGD') expect(resumed.state.get(c).step).toBe(3);
    for (const optimizer of [resumed, plain]) train(optimizer, 2);
    expectClose(c, b);
  });
});

test("an optimizer of the user's own skips a step by reading the flag", () => {
  class Halving extends optim.Optimizer {
    update = (param) => param.div_(2);
  }
  const param = leaf([8]);
  const halving = new Halving([param], new optim.SGDOptions());
  for (const skip of [1, 0]) {
    halving.foundInf = torch.tensor(skip);
    train(halving);
  }
  expect(param.item()).toBe(4);
});

test('AdamW stays decoupled after loading a state that does not say so, and Adam follows one that does', () => {
  const [adam, adamW] = [new optim.Adam([leaf([1])]), new optim.AdamW([leaf([1])])];
  const saved = adamW.stateDict();
  adam.loadStateDict(saved);
  delete saved.param_groups[0].decoupled_weight_decay;
  adamW.loadStateDict(saved);
  expect([adam, adamW].map(({ paramGroups }) => paramGroups[0].decoupledWeightDecay)).toEqual([true, true]);
});

test("Adagrad starts from a group's own accumulator value", () => {
  const params = [leaf([1]), leaf([1])];
  const groups = [{ params: params[0] }, { params: params[1], initialAccumulatorValue: 2 }];
  const { state } = new optim.Adagrad(groups, { initialAccumulatorValue: 1 });
  expect(params.map((param) => state.get(param).sum.item())).toEqual([1, 2]);
});

describe('clipGradNorm_', () => {
  const withGradient = (values, dtype) => {
    const param = torch.zeros([values.length], { dtype, requiresGrad: true });
    param.grad = torch.tensor(values, { dtype });
    return param;
  };

  test('counts a repeated parameter once, and is not fooled by a norm past float16', () => {
    const param = withGradient([48_000, 64_000], 'float16');
    nn.utils.clipGradNorm_([param, param], 5);
    expect(param.grad.tolist()).toEqual([3, 4]);
  });

  test('can refuse a norm that is not finite, and then leaves the gradients', () => {
    const param = withGradient([1, Infinity]);
    expectError(() => nn.utils.clipGradNorm_(param, 1, { errorIfNonfinite: true }), torch.AutogradError, 'not finite');
    expect(param.grad.tolist()).toEqual([1, Infinity]);
    expect(nn.utils.clipGradNorm_([leaf([1])], 1).item()).toBe(0);
  });
});

test('assigning an unknown option to a group throws', () => {
  const [group] = new optim.SGD([torch.ones([1], { requiresGrad: true })], { lr: 0.1 }).paramGroups;
  expect(() => Object.assign(group, { weight_decay: 1 })).toThrow("Did you mean 'weightDecay'?");
  expect(group).not.toHaveProperty('weight_decay');
});
