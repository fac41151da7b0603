/** Turning samples into a batch. */
import { describe, isPlainObject } from '../arguments.js';
import { ArgumentError, ShapeError } from '../errors.js';
import { tensor } from '../ops/creation.js';
import { stack } from '../ops/join.js';
import type { StorageArray, StorageArrayClass } from '../tensor/dtype.js';
import type { TensorData } from '../tensor/host.js';
import { temporaries } from '../tensor/scope.js';
import { Tensor } from '../tensor/tensor.js';

/** What {@link defaultCollate} makes of samples of type `T`. */
export type Collated<T> = T extends Tensor | number | bigint | boolean | ArrayBufferView
  ? Tensor
  : T extends string
    ? string[]
    : T extends ReadonlyMap<infer Key, infer Value>
      ? Map<Key, Collated<Value>>
      : { -readonly [Key in keyof T]: Collated<T[Key]> };

/** What a value is, in words. Samples can be joined where they agree on it. */
function kindOf(value: unknown): string {
  if (Array.isArray(value)) return `an array of ${value.length}`;
  if (ArrayBuffer.isView(value)) return `a ${value.constructor.name} of ${(value as StorageArray).length}`;
  if (value instanceof Map) return `a Map of ${value.size} entries`;
  if (isPlainObject(value)) return `an object of ${Object.keys(value).length} keys`;
  return typeof value === 'object' || value === undefined ? describe(value) : `a ${typeof value}`;
}

function joinTyped(rows: readonly StorageArray[]): Tensor {
  const { length } = rows[0];
  const data = new (rows[0].constructor as StorageArrayClass)(rows.length * length);
  for (const [i, row] of rows.entries()) data.set(row as never, i * length);
  return tensor(data as TensorData, { shape: [rows.length, length] });
}

function collate(samples: readonly unknown[]): unknown {
  const [first] = samples;
  const kind = kindOf(first);
  const odd = samples.findIndex((sample) => kindOf(sample) !== kind);
  if (odd >= 0) {
    throw new ShapeError(
      `defaultCollate: samples must be alike, got ${kind} in sample 0 and ${kindOf(samples[odd])} in sample ${odd}. Pass a collateFn`,
    );
  }
  const field = (key: string | number) => collate(samples.map((sample) => (sample as Record<string, unknown>)[key]));
  if (first instanceof Tensor) return stack(samples as Tensor[]);
  if (typeof first === 'number' || typeof first === 'bigint' || typeof first === 'boolean') {
    return tensor(samples as TensorData);
  }
  if (typeof first === 'string') return [...samples];
  if (ArrayBuffer.isView(first)) return joinTyped(samples as StorageArray[]);
  if (Array.isArray(first)) return first.map((_, position) => field(position));
  if (isPlainObject(first)) return Object.fromEntries(Object.keys(first).map((key) => [key, field(key)]));
  if (first instanceof Map) {
    const maps = samples as Map<unknown, unknown>[];
    return new Map([...first.keys()].map((key) => [key, collate(maps.map((map) => map.get(key)))]));
  }
  throw new ArgumentError(`defaultCollate: cannot make a batch of ${kind}. Pass a collateFn`);
}

/**
 * Joins samples along a new first dim. Tensors and typed arrays are stacked. As in `torch.tensor`, numbers give float32,
 * bigints int64 and booleans bool, on the default device. Strings give an array. Arrays, plain objects and Maps keep
 * their structure, with each field joined. Samples that differ in structure or shape throw a `ShapeError`.
 */
export function defaultCollate<T>(samples: readonly T[]): Collated<T> {
  if (!Array.isArray(samples) || samples.length === 0) {
    throw new ArgumentError(`defaultCollate: expected an array of at least one sample, got ${describe(samples)}`);
  }
  // In an object, since a frame looks only one level into an array.
  return temporaries(() => ({ batch: collate(samples) as Collated<T> })).batch;
}

/** Frees the tensors of a batch that {@link defaultCollate} made. */
export function disposeBatch(batch: unknown): void {
  if (batch instanceof Tensor) batch.dispose();
  else if (typeof batch === 'object') {
    for (const field of batch instanceof Map ? batch.values() : Object.values(batch ?? {})) disposeBatch(field);
  }
}
