import type { nn, Tensor } from '@sconce/core';
import { FULL, moduleRow, type Row, type RowOptions } from '../../case/case.js';
import { computed, constant, type Input } from '../../case/inputs.js';

/** A module whose `forward` takes the first `count` inputs. `build` gets the others, and `line` is what it prints. */
export function criterion(
  line: string,
  build: (...others: Tensor[]) => nn.Module & { forward(...inputs: Tensor[]): Tensor },
  inputs: Input[],
  { count = inputs.length, ...options }: RowOptions & { count?: number } = {},
): Row {
  return moduleRow(
    { build: (...tensors) => build(...tensors.slice(count)), printed: `torch::nn::${line}` },
    inputs,
    (module, ...tensors) => module.forward(...tensors.slice(0, count)),
    { dtypes: FULL, ...options },
  );
}

/** Targets of 1 and -1. */
export const signs = (...shape: number[]): Input =>
  constant(computed('signs', shape, (_, i) => (i % 3 === 1 ? 1 : -1)));
