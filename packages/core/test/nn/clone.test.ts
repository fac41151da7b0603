import * as torch from '@sconce/core';
import { nn } from '@sconce/core';
import { describe, expect, test } from 'vitest';
import { expectError, useWatched, watchedBackend } from '../backends.js';

const backend = await useWatched();
await torch.registerBackend(watchedBackend('other'));
const { ArgumentError } = torch;
const x = torch.tensor([[1, -2]]);

class Net extends nn.Module {
  fc = new nn.Linear(2, 2);
  cProj = this.registerModule('c_proj', new nn.Linear(2, 2));
  forward(input) {
    return this.cProj.forward(this.fc.forward(input));
  }
}

/** A Net with the fields that `make` gives for it. */
function netWith(make) {
  const net = new Net();
  return Object.assign(net, make(net));
}

test('keeps ties, names, mode, frozen weights, replaced children and the random state', () => {
  const net = new Net().eval();
  net.fc = new nn.Sequential({ first: new nn.Linear(2, 2), act: new nn.ReLU() });
  net.cProj.weight = net.fc.at(0).weight;
  net.cProj.bias.requiresGrad_(false);
  net.forward(x).sum().backward();
  const random = torch.getRngState();
  const copy = net.clone();
  expect(torch.getRngState()).toEqual(random);
  expect(copy).toBeInstanceOf(Net);
  expect(String(copy)).toBe(String(net));
  expect(copy.cProj.weight).toBe(copy.fc.at(0).weight);
  expect(copy.parameters().map((p) => [p.requiresGrad, p.grad])).toEqual(
    [true, true, false].map((on) => [on, undefined]),
  );
  expect(copy.modules().map((m) => m.isTraining())).toEqual(net.modules().map((m) => m.isTraining()));

  const expected = net.forward(x).tolist();
  for (const parameter of net.parameters()) nn.init.zeros_(parameter);
  expect(copy.forward(x).tolist()).toEqual(expected);
  copy.cProj = new nn.ReLU();
  expect(copy.namedChildren()[1]).toEqual(['c_proj', copy.cProj]);
});

test('copies plain data, with its ties, cycles and shared storage', () => {
  const net = netWith(({ fc }) => {
    const cache = torch.zeros([2, 2]);
    const data = { cache, row: cache.select(0, 1), layers: new Set([fc]), ids: new Int32Array([1]) };
    data.self = new Map([['data', data]]);
    return { data, cache, transposed: fc.weight.t(), generator: new torch.Generator(1) };
  });
  const copy = torch.scope(() => [net.clone()])[0];
  expect(copy.data.cache).toBe(copy.cache);
  expect(copy.data.self.get('data')).toBe(copy.data);
  expect(copy.data.layers.has(copy.fc)).toBe(true);
  copy.cache.fill_(5);
  copy.data.ids[0] = 9;
  expect([copy.data.row.tolist(), net.data.row.tolist(), net.data.ids[0]]).toEqual([[5, 5], [0, 0], 1]);
  copy.transposed.sum().backward();
  expect([copy.fc.weight.grad.shape, net.fc.weight.grad]).toEqual([[2, 2], undefined]);
  const draw = ({ generator }) => torch.rand([2], { generator }).tolist();
  expect(draw(copy)).toEqual(draw(net));
});

test('has options of its own, can be reset, and can go to another device', () => {
  const loss = new nn.NLLLoss({ weight: torch.ones([2]) });
  const copy = loss.clone('other');
  copy.options.ignoreIndex(0);
  expect(copy.options.weight()).toBe(copy.weight);
  copy.reset();
  expect([copy.weight.device, loss.weight.device, loss.options.ignoreIndex()]).toEqual(['other', 'cpu', -100]);
  expectError(() => loss.clone('nowhere'), torch.DeviceError, "no device 'nowhere'");
});

test('copies hooks, which then belong to the copy', () => {
  const net = new Net();
  const handle = net.fc.registerForwardHook((module) => module.bias.mul(1));
  const copy = net.clone();
  handle.remove();
  nn.init.ones_(copy.fc.bias);
  expect(copy.fc.forward(x).tolist()).toEqual([1, 1]);
});

describe('functions', () => {
  test('that are harmless still work, in copies of copies too', () => {
    const net = netWith(() => ({
      act: torch.relu,
      lambda: (input) => nn.functional.relu(input).mul(2),
      Layer: nn.Linear,
      input: x,
      project: (module, input) => module.fc.forward(input),
      method(input) {
        return this.fc.forward(input);
      },
    }));
    const first = net.clone();
    const expected = net.fc.forward(x).tolist();
    for (const copy of [first.clone(), first]) {
      expect([copy.act, copy.Layer]).toEqual([torch.relu, nn.Linear]);
      expect(copy.lambda(x).tolist()).toEqual([[2, 0]]);
      expect([copy.method(x).tolist(), copy.project(net, x).tolist()]).toEqual([expected, expected]);
    }
  });

  test.each([
    (net) => (input) => net.forward(input),
    ({ fc }) =>
      (input) =>
        fc.forward(input),
    ({ fc: { weight } }) =>
      (input) =>
        input.matmul(weight),
    ({ fc: { weight } }) =>
      () =>
        weight,
    ({ fc }) =>
      (
        (view) => (input) =>
          input.matmul(view)
      )(fc.weight.detach().t()),
  ])('that captured the original throw when called: %s', (capture) => {
    const net = netWith((self) => ({ steps: [capture(self)] }));
    const copy = net.clone();
    for (const module of [copy, copy.clone()]) {
      expectError(() => module.steps[0](x), ArgumentError, "clone: 'steps.0' is a closure that uses");
    }
    expect(net.steps[0](x)).toBeInstanceOf(torch.Tensor);
  });

  test('that return such a closure are guarded too', () => {
    const copy = netWith(({ fc }) => ({ make: () => (input) => fc.forward(input) })).clone();
    expect(() => copy.make()(x)).toThrow('is a closure');
  });
});

describe('refuses, and frees what it had copied,', () => {
  class Private extends Net {
    #scale = 2;
    forward(input) {
      return super.forward(input).mul(this.#scale);
    }
  }
  class Arrow extends Net {
    step = (input) => this.fc.forward(input);
  }
  class Tokenizer {}

  test.each([
    ['private member #scale', () => new nn.Sequential(new Net(), new (class extends Private {})())],
    ["'step': the function is bound to the original", () => new Arrow()],
    ["'step': the function is bound", () => netWith((net) => ({ step: net.forward.bind(net) }))],
    ['async or generator', () => netWith(({ fc }) => ({ step: async (input) => fc.forward(await input) }))],
    ["'tools.0': it is an instance of Tokenizer", () => netWith(() => ({ tools: [new Tokenizer()] }))],
  ])('%s', (text, make) => {
    const module = make();
    const before = backend.live.size;
    expectError(() => module.clone(), ArgumentError, text);
    expect(backend.live.size).toBe(before);
  });
});

test('is not put off by static private members, or by a # in a string', () => {
  class Counted extends Net {
    static #made = 0;
    label = `${Counted.#made++}`;
    prettyPrint() {
      return 'see this.#label';
    }
  }
  expect(new Counted().clone().label).toBe('0');
});
