/** The diagonals and triangles of matrices. Diagonal 0 is the main one, and positive ones lie above it. */

import {
  checkBoolean,
  checkInteger,
  checkNoOptions,
  checkOptions,
  gatherArguments,
  type InOrder,
} from '../arguments.js';
import { assign } from '../autograd/writes.js';
import { ShapeError } from '../errors.js';
import type { Scalar } from '../tensor/dtype.js';
import { checkDims, formatShape } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';
import { inFloat32, isAutocastEnabled } from './autocast.js';
import { part } from './part.js';
import { positionsLike } from './positions.js';

/** Which diagonal, and of which two dims. */
interface DiagonalOptions {
  /** Defaults to 0. */
  offset?: number;
  /** The dim of the rows. */
  dim1?: number;
  /** The dim of the columns. */
  dim2?: number;
}
type DiagonalArguments = InOrder<[offset: number, dim1: number, dim2: number], DiagonalOptions>;
type WhichDiagonal = InOrder<[diagonal: number], { diagonal?: number }>;

function resolvePlane(caller: string, args: DiagonalArguments, rank: number, rowDim: number) {
  const given = gatherArguments<DiagonalOptions>(caller, args, ['offset', 'dim1', 'dim2']);
  const [dim1, dim2] = checkDims(caller, [given.dim1 ?? rowDim, given.dim2 ?? rowDim + 1], rank);
  return { offset: checkInteger(caller, 'offset', given.offset ?? 0), dim1, dim2 };
}

const whichDiagonal = (caller: string, args: WhichDiagonal) =>
  checkInteger(caller, 'diagonal', gatherArguments<{ diagonal: number }>(caller, args, ['diagonal']).diagonal ?? 0);

function checkRank(caller: string, input: Tensor, least: number, most = Infinity): number {
  const { ndim, shape } = checkTensor(caller, 'the input', input);
  if (ndim >= least && ndim <= most) return ndim;
  const wanted = most === Infinity ? `at least ${least}` : least === most ? least : `${least} or ${most}`;
  throw new ShapeError(`${caller}: expected ${wanted} dimensions, got shape ${formatShape(shape)}`);
}

/** A view of one diagonal of `dim1` and `dim2`, by default 0 and 1. Those two dims go, and a new last one runs along it. */
export function diagonal(input: Tensor, ...args: DiagonalArguments): Tensor {
  const { offset, dim1, dim2 } = resolvePlane('diagonal', args, checkRank('diagonal', input, 2), 0);
  const { shape, strides } = input;
  const [row, column] = [Math.max(-offset, 0), Math.max(offset, 0)];
  const length = Math.max(0, Math.min(shape[dim1] - row, shape[dim2] - column));
  const others = (_: number, d: number) => d !== dim1 && d !== dim2;
  const layout = {
    shape: [...shape.filter(others), length],
    strides: [...strides.filter(others), strides[dim1] + strides[dim2]],
    offset: input.offset + (length === 0 ? 0 : row * strides[dim1] + column * strides[dim2]),
  };
  return part('diagonal', input, layout, (whole) => diagonal(whole, offset, dim1, dim2));
}

/** Square matrices in `dim1` and `dim2`, by default the last two, that are zero but for the input's last dim on a diagonal. */
export function diagEmbed(input: Tensor, ...args: DiagonalArguments): Tensor {
  const rank = checkRank('diagEmbed', input, 1) + 1;
  const { offset, dim1, dim2 } = resolvePlane('diagEmbed', args, rank, -2);
  const size = input.shape[rank - 2] + Math.abs(offset);
  const shape = input.shape.slice(0, -1).toSpliced(Math.min(dim1, dim2), 0, size);
  return temporaries(() => {
    const result = input.newZeros(shape.toSpliced(Math.max(dim1, dim2), 0, size));
    diagonal(result, offset, dim1, dim2).copy_(input);
    return result;
  });
}

/** Of a vector, the square matrix that has it on `diagonal`, by default 0. Of a matrix, a copy of that diagonal. */
export function diag(input: Tensor, ...args: WhichDiagonal): Tensor {
  const offset = whichDiagonal('diag', args);
  if (checkRank('diag', input, 1, 2) === 1) return diagEmbed(input, offset);
  return temporaries(() => diagonal(input, offset).clone());
}

/** The sum of the main diagonal of a matrix. */
export function trace(input: Tensor): Tensor {
  checkNoOptions('trace', arguments, 1);
  if (isAutocastEnabled()) return inFloat32('trace', trace, input);
  checkRank('trace', input, 2, 2);
  return temporaries(() => diagonal(input).sum());
}

/**
 * Sets the main diagonal to `value`. With more than two dims, all must have one size. With `wrap`, the diagonal of a
 * tall matrix starts again one row after its end.
 */
export function fillDiagonal_(input: Tensor, value: Scalar, options?: { wrap?: boolean }): Tensor {
  const caller = 'fillDiagonal_';
  const wrap = checkBoolean(caller, 'wrap', checkOptions(caller, options, ['wrap']).wrap ?? false);
  const rank = checkRank(caller, input, 2);
  const [rows, columns] = input.shape;
  if (rank > 2 && input.shape.some((size) => size !== rows)) {
    throw new ShapeError(`${caller}: past two dimensions all sizes must be equal, got ${formatShape(input.shape)}`);
  }
  return temporaries(() => {
    let line = input;
    while (line.ndim > 1) line = diagonal(line);
    line.fill_(value);
    for (let row = columns + 1; wrap && row < rows; row += columns + 1) diagonal(input, -row).fill_(value);
    return input;
  });
}

function triangle(caller: string, input: Tensor, args: WhichDiagonal): Tensor {
  checkRank(caller, input, 2);
  const [rows, columns] = input.shape.slice(-2);
  const offset = Math.max(-rows, Math.min(columns, whichDiagonal(caller, args)));
  return temporaries(() => {
    const [border, column] = [positionsLike(input, rows, offset).unsqueeze(1), positionsLike(input, columns)];
    const result = input.maskedFill(caller.startsWith('tril') ? column.gt(border) : column.lt(border), 0);
    return caller.endsWith('_') ? assign(caller, input, result) : result;
  });
}

/** A copy with zeros above `diagonal`, by default 0, in each matrix of the last two dims. */
export function tril(input: Tensor, ...args: WhichDiagonal): Tensor {
  return triangle('tril', input, args);
}

/** `tril` in place. */
export function tril_(input: Tensor, ...args: WhichDiagonal): Tensor {
  return triangle('tril_', input, args);
}

/** A copy with zeros below `diagonal`, by default 0, in each matrix of the last two dims. */
export function triu(input: Tensor, ...args: WhichDiagonal): Tensor {
  return triangle('triu', input, args);
}

/** `triu` in place. */
export function triu_(input: Tensor, ...args: WhichDiagonal): Tensor {
  return triangle('triu_', input, args);
}
