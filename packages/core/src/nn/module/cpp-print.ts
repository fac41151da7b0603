/** Enums and tensors as LibTorch's streams print them, for the few modules whose line shows one. */
import { canReadSync, readSync } from '../../ops/read.js';
import type { DType } from '../../tensor/dtype.js';
import type { Tensor } from '../../tensor/tensor.js';

/** An enum string as LibTorch prints it: `'nearest-exact'` is `kNearestExact`. */
export function formatEnum(value: string): string {
  return `k${value.replace(/(?:^|-)(.)/g, (_, letter: string) => letter.toUpperCase())}`;
}

const TYPE_NAMES: Partial<Record<DType, string>> = {
  float64: 'Double',
  float16: 'Half',
  bfloat16: 'BFloat16',
  int64: 'Long',
};

const scientific = (value: number, digits: number) => value.toExponential(digits).replace(/(e[+-])(\d)$/, '$10$2');

/** The width of a column of values, how each is written, and the power of ten that is taken out of them all. */
function columnOf(values: readonly number[]): { width: number; write(value: number): string; power?: number } {
  const finite = values.filter(Number.isFinite);
  const digits = finite.map((value) => (value === 0 ? 1 : Math.floor(Math.log10(Math.abs(value))) + 1));
  const sorted = [...finite.keys()].sort((a, b) => Math.abs(finite[a]) - Math.abs(finite[b]));
  const [least, most] = [digits[sorted[0]] ?? 1, digits[sorted[sorted.length - 1]] ?? 1];
  const whole = finite.every(Number.isInteger);
  if (whole ? most > 9 : most - least > 4) return { width: 11, write: (value) => scientific(value, 4) };
  if (whole) return { width: most + 1, write: String };
  if (most > 5 || most < 0)
    return { width: 7, write: (value) => (value / 10 ** (most - 1)).toFixed(4), power: most - 1 };
  return { width: Math.max(most, 1) + 6, write: (value) => value.toFixed(4) };
}

/** A vector's values, one to a line, and then its type. The values are left out where they cannot be read at once. */
export function formatVector(vector: Tensor | undefined): string {
  if (!vector) return '[ Tensor (undefined) ]';
  const type = `[ CPU${TYPE_NAMES[vector.dtype] ?? 'Float'}Type{${vector.shape}} ]`;
  if (vector.isDisposed || vector.ndim !== 1 || !canReadSync(vector)) return type;
  const values = readSync('prettyPrint', vector).tolist() as number[];
  const { width, write, power } = columnOf(values);
  const special = (value: number) => (Number.isNaN(value) ? 'nan' : value > 0 ? 'inf' : '-inf');
  const lines = values.map((value) => (Number.isFinite(value) ? write(value) : special(value)).padStart(width));
  if (power !== undefined)
    lines.unshift(`${power < -4 || power > 5 ? scientific(10 ** power, 0) : Number(`1e${power}`)} *`);
  return [...lines, type].join('\n');
}
