import { inspect } from 'node:util';
import * as torch from '@sconce/core';
import { nn } from '@sconce/core';
import { describe, expect, test } from 'vitest';
import { expectError, longs, useWatched } from '../backends.js';

const backend = await useWatched();
const { ArgumentError } = torch;
const names = (named) => named.map(([name]) => name);
const keys = (module) => Object.keys(module.stateDict());

class Net extends nn.Module {
  fc = new nn.Linear(4, 2);
  scale = nn.parameter(torch.ones([2]));
  cProj = this.registerModule('c_proj', new nn.Linear(2, 2, { bias: false }));
  runningMean = this.registerBuffer('running_mean', torch.zeros([2]));
  #gain = 1;
  forward(x) {
    return this.cProj.forward(this.fc.forward(x).mul(this.scale)).mul(this.#gain);
  }
}

describe('registration', () => {
  test("lists fields in PyTorch's order", () => {
    const net = new Net();
    expect(names(net.namedParameters())).toEqual(['scale', 'fc.weight', 'fc.bias', 'c_proj.weight']);
    expect(names(net.namedParameters({ recurse: false, prefix: 'net' }))).toEqual(['net.scale']);
    expect(keys(net)).toEqual(['scale', 'running_mean', 'fc.weight', 'fc.bias', 'c_proj.weight']);
    expect(names(net.namedModules())).toEqual(['', 'fc', 'c_proj']);
    expect(net.modules({ includeSelf: false })).toEqual(net.children());
    expect(net.buffers()[0]).toBe(net.runningMean);
    expect(net.forward(torch.ones([3, 4])).shape).toEqual([3, 2]);
  });

  test('keeps fields and entries in step, in both directions', () => {
    const net = new Net();
    const [a, b] = [new nn.ReLU(), new nn.ReLU()];
    net.cProj = a;
    expect(net.namedChildren()[1]).toEqual(['c_proj', a]);
    net.replaceModule('c_proj', b);
    expect(net.cProj).toBe(b);
    net.runningMean = torch.ones([2]);
    expect(net.stateDict().running_mean.tolist()).toEqual([1, 1]);
    net.unregisterModule('c_proj');
    expect(net.cProj).toBeUndefined();
    net.fc.bias = undefined;
    delete net.scale;
    expect(keys(net)).toEqual(['running_mean', 'fc.weight']);
  });

  test('a registered name reads and writes like a field', () => {
    const module = new nn.Module('Holder');
    const start = module.registerBuffer('start', torch.zeros([1]));
    module.state = module.start;
    module.state = torch.ones([1]);
    expect(module.start).toBe(start);
    module.runningVar = module.registerBuffer('running_var', undefined);
    module.runningVar = torch.ones([1]);
    module.registerBuffer('scratch', torch.ones([1]), { persistent: false });
    for (const name of ['a', 'b']) module.last = module.registerModule(name, new nn.Linear(1, 1, { bias: false }));
    expect(module.a).not.toBe(module.b);
    expect(keys(module)).toEqual(['start', 'running_var', 'a.weight', 'b.weight']);
    expect(names(module.namedBuffers())).toContain('scratch');
  });

  test('lists what is shared once, and keeps both of its keys', () => {
    const net = new Net();
    net.again = net.fc;
    net.cProj.weight = net.fc.weight;
    expect(names(net.namedParameters())).toEqual(['scale', 'fc.weight', 'fc.bias']);
    expect(names(net.namedChildren())).toEqual(['fc', 'c_proj']);
    expect(keys(net)).toEqual(expect.arrayContaining(['again.weight', 'c_proj.weight']));
  });

  test.each([
    [(net) => net.registerModule('', new nn.ReLU()), 'must not be empty or contain a dot'],
    [(net) => net.registerParameter('a.b', torch.ones([1])), "got 'a.b'"],
    [(net) => net.registerBuffer('fc', torch.ones([1])), "module 'fc' is already defined in Net"],
    [(net) => net.registerModule('x', torch.ones([1])), 'expected a module'],
    [(net) => net.replaceModule('head', new nn.ReLU()), "has no submodule 'head'. It has ['fc', 'c_proj']"],
    [(net) => Object.assign(net, { scale: torch.ones([2]) }), 'nn.parameter(tensor)'],
    [(net) => Object.assign(net, { fc: 3 }), "module 'fc' must be a module, got 3"],
    [(net) => Object.assign(net.fc, { parent: net }), 'contain itself'],
    [(net) => Object.assign(net, { layers: [new nn.ReLU()] }), 'nn.ModuleList'],
    [(net) => Object.assign(net, { heads: new Map([['a', { b: new nn.ReLU() }]]) }), 'nn.ModuleList'],
    [(net) => Object.assign(net, { gains: [nn.parameter(torch.ones([1]))] }), 'holds a parameter'],
  ])('refuses %s and changes nothing', (change, text) => {
    const net = new Net();
    expectError(() => change(net), ArgumentError, text);
    expect(keys(net)).toEqual(keys(new Net()));
  });

  test('finds modules that were pushed into a plain array, unless they are registered too', () => {
    const net = new Net();
    net.layers = [net.fc];
    expect(net.parameters()).toHaveLength(4);
    net.layers.push(new nn.Linear(1, 1));
    const outer = new nn.Sequential(net);
    for (const use of [() => outer.parameters(), () => outer.stateDict(), () => outer.to('float64')]) {
      expectError(use, ArgumentError, "Net: field 'layers' is a plain array");
    }
  });
});

test('apply visits a parent first, with or without names', () => {
  const model = new nn.Sequential(new Net());
  const [classes, paths] = [[], []];
  model.apply((module) => classes.push(module.name())).apply((_module, name) => paths.push(name), { prefix: 'm' });
  expect(classes).toEqual(['torch::nn::SequentialImpl', 'Net', 'torch::nn::LinearImpl', 'torch::nn::LinearImpl']);
  expect(paths).toEqual(['m', 'm.0', 'm.0.fc', 'm.0.c_proj']);
});

test('modes, freezing, gradients, downcasts and printing', () => {
  const net = new Net();
  expect(net.eval().fc.isTraining()).toBe(false);
  expect(net.train().fc.isTraining()).toBe(true);
  net
    .forward(torch.ones([4]))
    .sum()
    .backward();
  net.zeroGrad({ setToNone: false });
  expect(net.scale.grad.tolist()).toEqual([0, 0]);
  net.zeroGrad();
  expect(net.scale.grad).toBeUndefined();
  expect(net.requiresGrad_(false).fc.weight.requiresGrad).toBe(false);
  expect([net.fc.as(nn.Linear), net.as(nn.Linear)]).toEqual([net.fc, undefined]);
  expect(inspect(net)).toBe(`Net(
  (fc): torch::nn::Linear(in_features=4, out_features=2, bias=true)
  (c_proj): torch::nn::Linear(in_features=2, out_features=2, bias=false)
)`);
});

describe('hooks', () => {
  test('run in order, can replace arguments and outputs, and can be removed', () => {
    const relu = new nn.ReLU();
    const seen = [];
    const handles = [
      relu.registerForwardPreHook((_module, [x]) => x.neg()),
      relu.registerForwardHook((_module, _args, output) => output.add(1)),
      relu.registerForwardHook((module, [x], y) => seen.push([module === relu, x.item(), y.item()]), { prepend: true }),
    ];
    expect(new nn.Sequential(relu).forward(torch.tensor(-2)).item()).toBe(3);
    for (const handle of handles) handle.remove();
    expect(relu.forward(torch.tensor(-2)).item()).toBe(0);
    expect(seen).toEqual([[true, 2, 2]]);
  });

  test('run once when forward calls super, and can remove themselves', () => {
    class Twice extends nn.ReLU {
      forward(x) {
        return super.forward(x).mul(2);
      }
    }
    const module = new Twice();
    let calls = 0;
    const once = module.registerForwardHook(() => once.remove());
    module.registerForwardHook(() => calls++);
    expect([module.forward(torch.tensor(1)).item(), calls, module.name()]).toEqual([2, 1, 'Twice']);
  });
});

describe('scopes', () => {
  class Cached extends nn.Module {
    keys = [];
    byName = new Map();
    state = { inner: {} };
    forward(x) {
      this.last = x.add(1);
      this.keys.push(x.add(2));
      this.byName.set('k', x.add(3));
      this.state.inner.h = x.add(4);
      return x.add(5);
    }
  }

  test('spare tensors in fields, through nested scopes, and free the rest', () => {
    const [module, x] = [new Cached(), torch.tensor(0)];
    const before = backend.live.size;
    torch.scope(() => {
      torch.scope(() => module.forward(x));
    });
    const held = [module.last, module.keys[0], module.byName.get('k'), module.state.inner.h];
    expect(held.map((tensor) => tensor.item())).toEqual([1, 2, 3, 4]);
    expect(backend.live.size - before).toBe(4);
  });

  test('free what a field no longer holds', () => {
    const module = new Cached();
    const before = backend.live.size;
    torch.scope(() => {
      for (let i = 0; i < 10; i++) module.state = { h: (module.state.h ?? torch.tensor(0)).add(1) };
    });
    expect([module.state.h.item(), backend.live.size - before]).toEqual([10, 1]);
  });

  test('spare a module that is built inside one', () => {
    let [net, loss] = [];
    torch.scope(() => {
      net = new Net();
      loss = new nn.NLLLoss({ weight: torch.ones([2]) });
    });
    expect(loss.forward(net.forward(torch.ones([1, 4])), longs([1])).shape).toEqual([]);
    expect(net.runningMean.tolist()).toEqual([0, 0]);
  });
});

describe('reset', () => {
  class Stack extends nn.Cloneable {
    gain = nn.parameter(torch.ones([1]));
    head;
    constructor(depth) {
      super();
      this.depth = depth;
      this.reset();
    }
    reset() {
      for (let i = 0; i < this.depth; i++) this.registerModule(`layer${i}`, new nn.ReLU());
      this.head = this.registerModule('head', new nn.Linear(this.depth, 1));
    }
  }

  test('rebuilds what it built, in order and in the same mode, and leaves the rest', () => {
    const stack = new Stack(2).eval();
    const { gain } = stack;
    stack.extra = new nn.ReLU();
    for (const [depth, layers] of [
      [3, ['layer0', 'layer1', 'layer2']],
      [1, ['layer0']],
    ]) {
      stack.depth = depth;
      stack.reset();
      expect(names(stack.namedChildren())).toEqual([...layers, 'head', 'extra']);
      expect(stack.head.weight.shape).toEqual([1, depth]);
    }
    expect(stack.parameters()[0]).toBe(gain);
    expect(stack.head.isTraining()).toBe(false);
  });

  test('empties a list that a field initializer made and it filled, also in a clone', () => {
    class Filled extends nn.Cloneable {
      layers = new nn.ModuleList();
      constructor() {
        super();
        this.reset();
      }
      reset() {
        this.layers.push(new nn.ReLU(), new nn.ReLU());
      }
    }
    const module = new Filled().clone();
    const extra = new nn.Softmax(0);
    module.layers.push(extra).reset();
    module.reset();
    expect(names(module.layers.namedChildren())).toEqual(['0', '1', '2']);
    expect(module.layers.at(2)).toBe(extra);
  });

  test('changes nothing if it throws', () => {
    const stack = new Stack(1);
    const { head } = stack;
    stack.depth = 2.5;
    expect(() => stack.reset()).toThrow('inFeatures');
    expect(names(stack.namedChildren())).toEqual(['layer0', 'head']);
    expect(stack.head).toBe(head);
  });

  test("is not undone by a subclass's field declarations", () => {
    class Scaled extends nn.Linear {
      scale;
      reset() {
        super.reset();
        this.scale = nn.parameter(torch.ones([this.options.outFeatures()]));
      }
    }
    const module = new Scaled(2, 3);
    expect(module.scale.shape).toEqual([3]);
    module.options.outFeatures(5).bias(false);
    module.reset();
    expect(module.namedParameters().map(([name, { shape }]) => [name, shape])).toEqual([
      ['weight', [5, 2]],
      ['scale', [5]],
    ]);
  });
});
