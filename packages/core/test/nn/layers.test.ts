import { cpu } from '@sconce/backend-cpu';
import * as torch from '@sconce/core';
import { nn } from '@sconce/core';
import { describe, expect, test } from 'vitest';
import { expectError, leaf, useWatched } from '../backends.js';

await useWatched();
const { ArgumentError } = torch;
const { functional: F, init } = nn;
const namesOf = (module) => Object.keys(module.stateDict());

describe('containers', () => {
  test.each(['Sequential', 'ModuleList'])("%s grows by Python's and LibTorch's methods", (kind) => {
    const list = new nn[kind]();
    expect(list.isEmpty()).toBe(true);
    list.append(new nn.ReLU()).pushBack(new nn.PReLU()).extend([new nn.PReLU()]).extend(list);
    expect(namesOf(list)).toEqual(['1.weight', '2.weight', '4.weight', '5.weight']);
    expectError(() => list.extend([new nn.ReLU(), 1]), ArgumentError, 'got 1');
    expectError(() => list.extend(new nn.ReLU()), ArgumentError, 'expected a list of modules');
    expect([list.size(), list.isEmpty()]).toEqual([6, false]);
  });

  test("the other containers have LibTorch's size and emptiness", () => {
    const dict = new nn.ModuleDict({ size: new nn.ReLU() });
    expect([dict.size(), dict.empty(), new nn.ParameterDict().empty()]).toEqual([1, false, true]);
    expect([new nn.ParameterList([leaf([1])]).size(), new nn.ParameterList().isEmpty()]).toEqual([1, true]);
    expect(namesOf(new nn.Sequential().pushBack('act', new nn.PReLU()))).toEqual(['act.weight']);
  });

  test('ModuleDict keeps the registry in step, whatever its keys are', () => {
    const [a, b] = [new nn.PReLU(), new nn.PReLU()];
    const dict = new nn.ModuleDict([
      ['2', a],
      ['keys', new nn.PReLU()],
      ['1', new nn.ReLU()],
    ]);
    expect(dict.set('keys', b).keys()).toEqual(['2', 'keys', '1']);
    expect(dict.pop('2')).toBe(a);
    expect([dict.length, dict.contains('2'), namesOf(dict)]).toEqual([2, false, ['keys.weight']]);
    expect(new nn.ModuleDict(dict).get('keys')).toBe(b);
    expect(dict.clone().get('keys')).not.toBe(b);
    expectError(() => dict.update({ c: a, d: 5 }), ArgumentError, 'expected a module');
    expectError(() => dict.get('c'), ArgumentError, "The keys are ['keys', '1']");
    dict.clear();
    expect(dict.children()).toEqual([]);
  });

  test('parameters are held themselves, and other tensors are wrapped', () => {
    const [own, frozen, plain] = [leaf([1]), nn.parameter(torch.ones([1]), { requiresGrad: false }), torch.ones([1])];
    const list = new nn.ParameterList(own, frozen).append(plain);
    expect([...list].map((item) => item.requiresGrad)).toEqual([true, false, true]);
    expect([list.at(0) === own, list.at(1) === frozen, plain.requiresGrad]).toEqual([true, true, false]);
    expectError(() => list.at(3), torch.IndexError, 'must be in [-3, 3)');

    const dict = new nn.ParameterDict(new Map([['z', own]]));
    expect(dict.insert('a', frozen)).toBe(frozen);
    expectError(() => dict.insert('a', own), ArgumentError, 'already defined');
    expect([namesOf(dict), dict.pop('z') === own, namesOf(dict)]).toEqual([['z', 'a'], true, ['a']]);
  });

  test("a module's reset refills them", () => {
    class Net extends nn.Cloneable {
      layers = new nn.ModuleDict();
      gains = new nn.ParameterList();
      reset() {
        this.layers.set('act', new nn.PReLU());
        this.gains.append(torch.ones([1]));
      }
    }
    const net = new Net();
    net.reset();
    net.reset();
    expect(namesOf(net)).toEqual(['layers.act.weight', 'gains.0']);
  });

  test('Functional goes in a Sequential, clones and is not serializable', () => {
    const layer = new nn.Functional(F.leakyRelu, { negativeSlope: 0.5 });
    expect(
      new nn.Sequential(layer)
        .clone()
        .forward(torch.tensor([-2]))
        .tolist(),
    ).toEqual([-1]);
    expect(layer.isSerializable()).toBe(false);
  });
});

describe('dropout', () => {
  test('follows the seed, and backward uses the mask of its forward', () => {
    const x = torch.ones([64], { requiresGrad: true });
    const dropout = new nn.Dropout();
    const [first, again] = [0, 1].map(() => torch.manualSeed(1) && dropout.forward(x));
    expect([first.equal(again), first.equal(dropout.forward(x))]).toEqual([true, false]);
    first.sum().backward();
    expect(x.grad.tolist()).toEqual(first.tolist());
    expect(dropout.eval().forward(x)).toBe(x);
  });

  test('the Options classes are interchangeable, and errors name the module', () => {
    expect(new nn.Dropout2d(new nn.DropoutOptions(0.1)).options.p()).toBe(0.1);
    expectError(() => new nn.Dropout3d(2), ArgumentError, 'Dropout3d: p must be in [0, 1]');
  });
});

describe('initialization', () => {
  test('PReLU starts from init, and Bilinear fills its bound', () => {
    expect(new nn.PReLU(2, { init: 0.5 }).weight.tolist()).toEqual([0.5, 0.5]);
    torch.manualSeed(0);
    for (const parameter of new nn.Bilinear(4, 2, 200).parameters()) {
      expect(parameter.abs().max().item()).toBeCloseTo(0.49, 1.5);
    }
  });

  test('truncNormal_ is right far out in a tail', () => {
    torch.manualSeed(0);
    const x = init.truncNormal_(torch.empty([5000], { dtype: 'float64', requiresGrad: true }), {
      a: -Infinity,
      b: -50,
    });
    // The distance past the cut is close to exponential, with a mean of 1 / 50.
    expect(x.max().item()).toBeLessThanOrEqual(-50);
    expect(x.mean().item()).toBeCloseTo(-50.02, 2.5);
    expectError(() => init.truncNormal_(x, { a: 1, b: 0 }), ArgumentError, 'has no values in [1, 0]');
  });

  test('orthogonal_ favours no sign', () => {
    torch.manualSeed(0);
    const draws = Array.from({ length: 200 }, () => init.orthogonal_(torch.empty([2, 2])));
    expect(torch.stack(draws).mean(0).abs().max().item()).toBeLessThan(0.2);
  });
});

test('bilinear is right across its chunks', async () => {
  await torch.registerBackend(cpu({ name: 'simd', threads: 1 }));
  const options = { dtype: 'float64', device: 'simd', requiresGrad: true };
  const inputs = [
    [131, 127],
    [131, 2],
    [129, 127, 2],
  ].map((shape) => torch.randn(shape, options));
  const [a, b, weight] = inputs;
  const outer = a.unsqueeze(2).mul(b.unsqueeze(1));
  const [found, expected] = [F.bilinear(a, b, weight), F.linear(outer.flatten(1), weight.flatten(1))].map((y) => [
    y,
    ...torch.autograd.grad([y.sin().sum()], inputs),
  ]);
  for (const [i, tensor] of found.entries()) expect(tensor.sub(expected[i]).abs().max().item()).toBeLessThan(1e-9);
});

test.each([
  [() => new nn.Hardtanh(1, 1), 'maxVal must be above minVal'],
  [() => new nn.Sigmoid({ inplace: true }), 'takes no options'],
  [() => F.leakyRelu(torch.ones([1]), 0.2), 'expected an options object { negativeSlope, inplace }'],
  [() => F.elu_(torch.ones([1]), { inplace: false }), "unknown option 'inplace'"],
  [() => F.hardshrink(torch.ones([1]), { lambd: 1 }), "Did you mean 'lambda'"],
  [() => nn.utils.clipGradNorm_(new nn.PReLU(), 1), 'model.parameters()'],
])('refuses %s', (run, text) => expectError(run, ArgumentError, text));

test('truncNormal_ refuses an expanded tensor before it draws', () => {
  expectError(() => init.truncNormal_(torch.zeros([1]).expand([1e6, 1e6])), ArgumentError, 'share one memory location');
});

test('the result of cosineSimilarity can be scaled in place', () => {
  const x = leaf([[1, 0]]);
  F.cosineSimilarity(x, torch.tensor([[0, 1]]))
    .div_(0.5)
    .sum()
    .backward();
  expect(x.grad.tolist()).toEqual([[0, 2]]);
});

test('normalize writes to out', () => {
  const [x, out] = [torch.tensor([[0, -4]]), torch.zeros([1, 2])];
  expect(F.normalize(x, { out })).toBe(out);
  expect(out.tolist()).toEqual([[0, -1]]);
  expectError(() => F.normalize(x, { out: torch.zeros([2, 2]) }), torch.ShapeError, "out must have the input's shape");
});

test('an activation that has no options refuses one', () => {
  const x = torch.zeros([1]);
  const plain = ['logsigmoid', 'relu_', 'selu_', 'sigmoid', 'softsign', 'tanh', 'tanhshrink'].map((name) => [name]);
  for (const [name, ...rest] of [...plain, ['prelu', x], ['threshold_', 0, 1]])
    expectError(() => F[name](x, ...rest, { inplace: true }), ArgumentError, `${name}: takes no options`);
});
