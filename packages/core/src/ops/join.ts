/** Joining tensors. */
import { checkChoice, checkNoOptions, checkOptions, describe, isPlainObject } from '../arguments.js';
import { defineOp } from '../backend/dispatch.js';
import { runCopy } from '../backend/map.js';
import { ArgumentError, DTypeError, ShapeError } from '../errors.js';
import { allocate } from '../tensor/allocate.js';
import { promoteTypes } from '../tensor/dtype.js';
import { broadcastShapes, checkDim, formatShape, type Shape, sameShape } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkSameDevice, checkTensor, type Tensor } from '../tensor/tensor.js';

/** A vector of length 0 joins with any shape, as in PyTorch. */
const isPlaceholder = (shape: Shape) => shape.length === 1 && shape[0] === 0;

/** The stretch of `whole` that each of `shapes` takes up along `dim`. */
function stretches(whole: Tensor, shapes: readonly Shape[], dim: number): Tensor[] {
  const sizes = shapes.map((shape) => shape[dim] ?? 0);
  return whole.split(sizes, dim).map((part, i) => (isPlaceholder(shapes[i]) ? part.view([0]) : part));
}

const catOp = defineOp<readonly Tensor[], { caller: string; dim: number; like: Shape }>({
  name: 'cat',
  infer(inputs, { caller, dim, like }) {
    let { dtype } = inputs[0];
    let length = 0;
    for (const [i, input] of inputs.entries()) {
      const { shape } = input;
      dtype = promoteTypes(dtype, input.dtype);
      if (isPlaceholder(shape)) continue;
      if (shape.length !== like.length || shape.some((size, d) => d !== dim && size !== like[d])) {
        throw new ShapeError(
          `${caller}: shapes may differ only in dim ${dim}, got ${formatShape(like)} and, at index ${i}, ${formatShape(shape)}`,
        );
      }
      length += shape[dim];
    }
    return [{ shape: like.with(dim, length), dtype }];
  },
  lower(inputs, { caller, dim }, [{ shape, dtype }]) {
    const output = allocate(caller, inputs[0].storage.device, dtype, shape);
    const shapes = inputs.map((input) => input.shape);
    for (const [i, part] of stretches(output, shapes, dim).entries()) runCopy(inputs[i], part);
    return [output];
  },
  derivative({ inputs, attrs: { dim } }) {
    const shapes = inputs.map((input) => input.shape);
    return (grad) => stretches(grad, shapes, dim);
  },
});

function checkList(caller: string, tensors: readonly Tensor[]): void {
  if (!Array.isArray(tensors) || tensors.length === 0) {
    throw new ArgumentError(`${caller}: expected an array of at least one tensor, got ${describe(tensors)}`);
  }
  for (const [i, tensor] of tensors.entries()) {
    checkSameDevice(caller, checkTensor(caller, `item ${i}`, tensor), tensors[0]);
  }
}

/** Joins tensors along an existing `dim`, by default 0. Their other sizes must be equal, and their dtypes promote. */
export function cat(tensors: readonly Tensor[], dim = 0): Tensor {
  checkNoOptions('cat', arguments, 2);
  checkList('cat', tensors);
  const flat = tensors.findIndex((tensor) => tensor.ndim === 0);
  if (flat >= 0) throw new ShapeError(`cat: item ${flat} is 0-d, so it has no dim to join along. Use stack()`);
  const like = tensors.find(({ shape }) => !isPlaceholder(shape))?.shape;
  return catOp(tensors, { caller: 'cat', dim: like ? checkDim('cat', dim, like.length) : 0, like: like ?? [0] })[0];
}

/** Joins tensors of one shape along a new `dim`, by default 0. Their dtypes promote. */
export function stack(tensors: readonly Tensor[], dim = 0): Tensor {
  checkNoOptions('stack', arguments, 2);
  checkList('stack', tensors);
  const { shape } = tensors[0];
  const odd = tensors.findIndex((tensor) => !sameShape(tensor.shape, shape));
  if (odd >= 0) {
    throw new ShapeError(
      `stack: all shapes must be equal, got ${formatShape(shape)} and, at index ${odd}, ${formatShape(tensors[odd].shape)}`,
    );
  }
  const d = checkDim('stack', dim, shape.length + 1);
  return temporaries(() => {
    const slices = tensors.map((tensor) => tensor.unsqueeze(d));
    return catOp(slices, { caller: 'stack', dim: d, like: slices[0].shape })[0];
  });
}

/** The same as `cat`. */
export const concat = cat;

function joinAs(
  caller: string,
  tensors: readonly Tensor[],
  lift: (shape: Shape) => Shape,
  dim: (first: Tensor) => number,
): Tensor {
  checkList(caller, tensors);
  return temporaries(() => {
    const lifted = tensors.map((tensor) => tensor.view(lift(tensor.shape)));
    return cat(lifted, dim(lifted[0]));
  });
}

const asRows = (shape: Shape) => (shape.length < 2 ? [1, shape[0] ?? 1] : shape);

/** Joins tensors along dim 1, or vectors and 0-d tensors end to end. */
export function hstack(tensors: readonly Tensor[]): Tensor {
  checkNoOptions('hstack', arguments, 1);
  return joinAs(
    'hstack',
    tensors,
    (shape) => (shape.length > 0 ? shape : [1]),
    ({ ndim }) => Math.min(ndim - 1, 1),
  );
}

/** Joins tensors along dim 0. A vector counts as one row. */
export function vstack(tensors: readonly Tensor[]): Tensor {
  checkNoOptions('vstack', arguments, 1);
  return joinAs('vstack', tensors, asRows, () => 0);
}

/** Joins tensors along dim 2. A matrix counts as one layer, and a vector as one row of it. */
export function dstack(tensors: readonly Tensor[]): Tensor {
  checkNoOptions('dstack', arguments, 1);
  return joinAs(
    'dstack',
    tensors,
    (shape) => (shape.length < 3 ? [...asRows(shape), 1] : shape),
    () => 2,
  );
}

/** Joins tensors along dim 1. A vector counts as one column. */
export function columnStack(tensors: readonly Tensor[]): Tensor {
  checkNoOptions('columnStack', arguments, 1);
  return joinAs(
    'columnStack',
    tensors,
    (shape) => (shape.length < 2 ? [shape[0] ?? 1, 1] : shape),
    () => 1,
  );
}

/** Python takes these lists as separate arguments, and C++ as one. */
type Listed = Tensor[] | [tensors: readonly Tensor[]];

function gatherList(caller: string, given: readonly unknown[]): Tensor[] {
  const tensors = given.flat() as Tensor[];
  checkList(caller, tensors);
  return tensors;
}

/** A matrix that has the given ones along its diagonal, and zeros elsewhere. A vector counts as one row. */
export function blockDiag(...tensors: Listed): Tensor {
  return temporaries(() => {
    const blocks = gatherList('blockDiag', tensors).map((tensor, i) => {
      if (tensor.ndim <= 2) return tensor.view(asRows(tensor.shape));
      throw new ShapeError(
        `blockDiag: item ${i} must have at most 2 dimensions, got shape ${formatShape(tensor.shape)}`,
      );
    });
    const width = blocks.reduce((sum, { shape }) => sum + shape[1], 0);
    let end = 0;
    return cat(
      blocks.map((block) => {
        const [rows, columns] = block.shape;
        const zeros = (count: number) => block.newZeros([]).expand([rows, count]);
        end += columns;
        return cat([zeros(end - columns), block, zeros(width - end)], 1);
      }),
    );
  });
}

/** Views of the tensors, all expanded to the shape that they broadcast to. */
export function broadcastTensors(...tensors: Listed): Tensor[] {
  const list = gatherList('broadcastTensors', tensors);
  const shape = list.reduce<Shape>((found, tensor) => broadcastShapes('broadcastTensors', found, tensor.shape), []);
  return list.map((tensor) => tensor.expand(shape));
}

/** Options of `meshgrid`. */
interface GridOptions {
  /** With `'ij'`, the default, vector `i` runs along dim `i`. `'xy'` swaps the first two dims. */
  indexing?: 'ij' | 'xy';
}

/** A view of each vector, expanded over a grid that has one dim for each. They must have one dtype. */
export function meshgrid(...args: Listed | [...Listed, options: GridOptions]): Tensor[] {
  const options = isPlainObject(args.at(-1)) ? (args.pop() as GridOptions) : undefined;
  const { indexing = 'ij' } = checkOptions('meshgrid', options, ['indexing']);
  const vectors = gatherList('meshgrid', args);
  for (const [i, { shape, dtype }] of vectors.entries()) {
    if (shape.length > 1) throw new ShapeError(`meshgrid: item ${i} must be a vector, got shape ${formatShape(shape)}`);
    if (dtype !== vectors[0].dtype)
      throw new DTypeError(`meshgrid: item ${i} must be ${vectors[0].dtype} like the first, got ${dtype}`);
  }
  const swaps = checkChoice('meshgrid', 'indexing', indexing, ['ij', 'xy']) === 'xy' && vectors.length > 1;
  const place = (i: number) => (swaps && i < 2 ? 1 - i : i);
  const shape = vectors.map((_, d) => vectors[place(d)].numel());
  return temporaries(() =>
    vectors.map((vector, i) => vector.view(shape.map((size, d) => (d === place(i) ? size : 1))).expand(shape)),
  );
}

/** Every choice of one element from each vector, as the rows of a matrix. One vector gives itself. */
export function cartesianProd(...tensors: Listed): Tensor {
  const vectors = gatherList('cartesianProd', tensors);
  return temporaries(() => {
    const grids = meshgrid(vectors);
    return grids.length === 1 ? grids[0] : stack(grids, -1).flatten(0, -2);
  });
}
