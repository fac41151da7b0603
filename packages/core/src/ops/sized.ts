/** Ops whose result has a size that depends on values. Only that one number comes to the host. */
import { keep, temporaries } from '../tensor/scope.js';
import type { Tensor } from '../tensor/tensor.js';
import { read, readSync } from './read.js';

/** The first half of such an op. `finish` must use no tensor but those of `state`. */
export interface Measured<Result> {
  /** A 0-d integer. */
  readonly size: Tensor;
  readonly state: readonly Tensor[];
  finish(size: number, ...state: Tensor[]): Result;
}

/** Reads the size at once. Where the device cannot, the error names the async twin of `caller`. */
export function finishSync<Result>(caller: string, measure: () => Measured<Result>): Result {
  return temporaries(() => {
    const { size, state, finish } = measure();
    return finish(readSync(caller, size, `${caller}Async()`).item(), ...state);
  });
}

/** Waits for the size, and finishes on copies of the state that nothing else can change or free in the meantime. */
export async function finishAsync<Result>(measure: () => Measured<Result>): Promise<Result> {
  const { reading, copies, finish } = temporaries(() => {
    const { size, state, finish } = measure();
    return { copies: state.map((tensor) => keep(tensor.clone())), reading: read(size), finish };
  });
  try {
    const size = (await reading).item();
    return temporaries(() => finish(size, ...copies));
  } finally {
    for (const copy of copies) copy.dispose();
  }
}
