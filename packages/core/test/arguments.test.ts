import * as torch from '@sconce/core';
import { expect, test } from 'vitest';
import { expectError, longs, useWatched } from './backends.js';

await useWatched();
const { ArgumentError, DTypeError, IndexError, ShapeError } = torch;
const x = torch.zeros([2, 3]);
const bytes = torch.tensor([0, 200], { dtype: 'uint8' });
const sgd = new torch.optim.SGD([x]);

const mistakes = [
  [
    ArgumentError,
    "zeros: unknown option 'requires_grad'. Did you mean 'requiresGrad'?",
    () => torch.zeros([1], { requires_grad: true }),
  ],
  [ArgumentError, "sum: unknown option 'keepDims'. Did you mean 'keepdim'?", () => x.sum(0, { keepDims: true })],
  [ArgumentError, 'sum: expected an options object', () => x.sum(0, true)],
  [ArgumentError, "add: an operand must be a tensor or a number, got '1'", () => x.add('1')],
  [ArgumentError, 'A tensor is not a number', () => x + x],
  [ArgumentError, 'max: to compare two tensors, use maximum()', () => x.max(x)],
  [ArgumentError, 'flip: unexpected argument 1', () => x.flip(0, 1)],
  [ArgumentError, "to: unexpected argument 'float64'", () => x.to('cpu', 'float64')],
  [ArgumentError, 'cat: expected an array of at least one tensor', () => torch.cat([])],
  [ArgumentError, 'stack: item 1 must be a tensor, got 3', () => torch.stack([x, 3])],
  [ArgumentError, 'sort: descending must be true or false, got 1', () => x.sort({ descending: 1 })],
  [ShapeError, 'zeros: a shape must be one array', () => torch.zeros(2)],
  [ShapeError, 'mul: shapes [2, 3] and [2] do not broadcast', () => x.mul(bytes)],
  [ShapeError, 'amax: dim must be an integer in [-2, 1], got 2', () => x.amax(2)],
  [ShapeError, 'sum: a dim appears twice', () => x.sum([1, -1])],
  [ShapeError, 'argmin: cannot reduce the empty dim 0', () => torch.zeros([0]).argmin()],
  [ShapeError, 'matmul: cannot multiply shapes [2, 3] and [2, 3]', () => x.matmul(x)],
  [ShapeError, 'cat: shapes may differ only in dim 0, got [2, 3] and, at index 1, [3, 2]', () => torch.cat([x, x.t()])],
  [ShapeError, 'split: the sizes must add up to 3', () => x.split([1, 1], 1)],
  [ShapeError, 'gather: index must have as many dims as the input', () => x.gather(0, longs([0]))],
  [ShapeError, 'indexAdd: the source must have shape [1, 3], got [2, 3]', () => x.indexAdd(0, longs([0]), x)],
  [
    DTypeError,
    "gather: index must be int64 or int32, got float32. Make it with { dtype: 'int64' }",
    () => x.gather(0, x),
  ],
  [DTypeError, 'std: expected a floating-point input, got uint8', () => bytes.std()],
  [DTypeError, 'clamp: 300 is out of range for uint8', () => bytes.clamp({ max: 300 })],
  [DTypeError, 'where: -1 is out of range for uint8', () => bytes.where(bytes.gt(0), -1)],
  [DTypeError, 'add: 18446744073709551616 is out of range for int64', () => longs([0]).add(2n ** 64n)],
  [IndexError, 'gather: index must be in [0, 3), got -1 at index 1', () => x.gather(1, longs([[0], [-1]]))],
  [IndexError, 'indexSelect: index must be in [0, 2), got 2 at index 1', () => x.indexSelect(0, longs([0, 2]))],
  [
    IndexError,
    'indexSelect: index must be in [0, 0), got -4 at index 0',
    () => torch.zeros([0]).indexSelect(0, longs([-4])),
  ],
  [IndexError, 'topk: k must be in [0, 3], got 4', () => x.topk(4)],
  [ArgumentError, "mean: unknown option 'dim'. An op that has a dim takes it by position", () => x.mean({ dim: 0 })],
  [ArgumentError, "cat: takes no options, got 'out'", () => torch.cat([x], 0, { out: x })],
  [ArgumentError, 'cummax: unexpected argument true', () => x.cummax(0, true)],
  [ArgumentError, 'tensorSplit: can make at most 4194304 pieces', () => x.tensorSplit(1e9)],
  [ArgumentError, 'chunk: can make at most', () => torch.zeros([0]).chunk(1e9)],
  [ArgumentError, 'unbind: can make at most', () => torch.zeros([]).expand([1e9]).unbind()],
  [ArgumentError, 'hannWindow: the size must be below 2^31', () => torch.hannWindow(2 ** 40)],
  [ArgumentError, 'triuIndices: the size must be below 2^31', () => torch.triuIndices(1e9, 1e9)],
  [ArgumentError, 'gradgradcheck: expected a function', () => torch.autograd.gradgradcheck(x, [x])],
  [ArgumentError, 'Optimizer: expected an instance of a class', () => new torch.optim.Optimizer([x], { lr: 1 })],
  [ArgumentError, 'OneCycleLR: maxLr must be', () => new torch.optim.OneCycleLR(sgd, { maxLr: 1, totalSteps: 9 })],
  [ArgumentError, 'A gradient scaler takes no closure', () => new torch.amp.GradScaler().step(sgd, () => 0)],
  [torch.OutOfMemoryError, 'too many elements', () => torch.zeros([2 ** 40, 2 ** 40])],
];

for (const [kind, message, call] of mistakes) test(message, () => expectError(call, kind, message));

test('no op ignores an options object that it does not take', () => {
  const [square, vector, index] = [torch.ones([2, 2]), torch.ones([2]), longs([0, 1])];
  const mask = square.gt(0);
  const forms = [
    [],
    [square],
    [vector],
    [mask],
    [0],
    [[2, 2]],
    [0, 1],
    [0, 1, 1],
    [0, index],
    [0, index, 1],
    [0, index, square],
    [mask, 1],
    [mask, square],
    [square, 1],
  ].flatMap((rest) => [square, vector, index, mask, [square]].map((first) => [first, ...rest]));
  const notOps = /Async$|^(use|registerBackend|keep|getDefaultDevice|getRngState|(is|get)(Grad|Autocast).*)$/;
  const accepts = (fn, args) => {
    try {
      torch.scope(() => void fn(...args));
      return true;
    } catch {
      return false;
    }
  };
  const lax = Object.entries(torch).filter(
    ([name, fn]) =>
      /^[a-z]/.test(name) && !notOps.test(name) && forms.some((args) => accepts(fn, [...args, { stray: true }])),
  );
  expect(lax.map(([name]) => name)).toEqual([]);
  expectError(() => square.pow_(2, { stray: true }), ArgumentError, 'pow: takes no options');
  expect([square].map(torch.clone).map(torch.square)[0].shape).toEqual([2, 2]);
});

test('addr promotes its operands', () => {
  const sum = torch.addr(longs([1]), bytes, torch.tensor([0.5], { dtype: 'float64' }));
  expect([sum.dtype, sum.tolist()]).toEqual(['float64', [[1], [101]]]);
});

test('integers compare by their true values, and wrap in arithmetic', () => {
  expect([bytes.gt(-1).tolist(), bytes.eq(256).tolist()]).toEqual([
    [1, 1],
    [0, 0],
  ]);
  for (const limit of [2 ** 40, longs(2 ** 40)]) expect(bytes.to('int32').lt(limit).tolist()).toEqual([1, 1]);
  expect(bytes.add(-1).tolist()).toEqual([255, 199]);
});

test('a 16-bit float is compared with the nearest value that it can hold', () => {
  const half = torch.tensor([0.1], { dtype: 'float16' });
  for (const other of [0.1, torch.tensor(0.1)]) expect(half.eq(other).item()).toBe(1);
});
