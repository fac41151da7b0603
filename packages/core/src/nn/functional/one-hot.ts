/** Classes as vectors of zeros with a single 1. */
import { checkInteger } from '../../arguments.js';
import { ArgumentError } from '../../errors.js';
import { checkIndexTensor, rangeFault, runScatter } from '../../ops/gather-op.js';
import { readElements, readElementsSync } from '../../ops/read.js';
import type { StorageArray } from '../../tensor/dtype.js';
import { keep, temporaries } from '../../tensor/scope.js';
import type { Tensor } from '../../tensor/tensor.js';
import { readOptions } from './options.js';

/** Options of {@link oneHot}. */
export interface OneHotFuncOptions {
  /** The size of the new dim. The default of -1 stands for one more than the largest class, which has to be read. */
  numClasses?: number;
}

function readClasses(input: Tensor, options: number | OneHotFuncOptions | undefined): number {
  const given = typeof options === 'number' ? options : readOptions('oneHot', options, ['numClasses']).numClasses;
  const classes = checkInteger('oneHot', 'numClasses', given ?? -1, -1);
  const isEmpty = checkIndexTensor('oneHot', 'the input', input).numel() === 0;
  if (isEmpty && classes <= 0) throw new ArgumentError('oneHot: an empty input needs a positive numClasses');
  if (classes === 0) throw new ArgumentError('oneHot: numClasses must be positive or -1, got 0');
  return classes;
}

/** Starts to read the largest class. */
function readLargest<T>(input: Tensor, read: (largest: Tensor) => T): T {
  return temporaries(() => ({ found: read(input.max()) })).found;
}

function encode(input: Tensor, classes: number): Tensor {
  return temporaries(() => {
    const index = input.unsqueeze(-1);
    const result = input.newZeros([...input.shape, classes], { dtype: 'int64' });
    const attrs = { op: 'set', dim: input.ndim, fault: rangeFault('oneHot', 'the input', classes) } as const;
    runScatter(result, index, result.newOnes([]).expand(index.shape), attrs);
    return result;
  });
}

const classesUpTo = ([largest]: StorageArray) => Math.max(Number(largest), 0) + 1;

/**
 * int64 `[...input.shape, numClasses]`, with a 1 at each class and 0 elsewhere. `numClasses` can also be given by position.
 * Without it the device must read synchronously. A class outside `[0, numClasses)` throws an `IndexError`.
 */
export function oneHot(input: Tensor, options?: number | OneHotFuncOptions): Tensor {
  const classes = readClasses(input, options);
  if (classes > 0) return encode(input, classes);
  return encode(
    input,
    classesUpTo(
      readLargest(input, (largest) => readElementsSync('oneHot', largest, 'oneHotAsync(), or give numClasses')),
    ),
  );
}

/** {@link oneHot} for a device that cannot read synchronously. It uses the input as it is at the call. */
export async function oneHotAsync(input: Tensor, options?: number | OneHotFuncOptions): Promise<Tensor> {
  const classes = readClasses(input, options);
  if (classes > 0) return encode(input, classes);
  const snapshot = keep(input.clone());
  try {
    return encode(snapshot, classesUpTo(await readLargest(snapshot, (largest) => readElements('oneHot', largest))));
  } finally {
    snapshot.dispose();
  }
}
