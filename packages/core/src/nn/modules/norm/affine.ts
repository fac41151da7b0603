/** What the norms' modules share: a learned scale and shift, and the form of their printed line. */
import { empty } from '../../../ops/creation.js';
import type { TensorOptions } from '../../../ops/factory.js';
import type { Shape } from '../../../tensor/layout.js';
import type { Tensor } from '../../../tensor/tensor.js';
import { ones_, zeros_ } from '../../init.js';
import { format } from '../../module/built-in.js';
import type { Module } from '../../module/module.js';
import { snakeCase } from '../../options/spelling.js';

type Affine = Module & { weight: Tensor | undefined; bias: Tensor | undefined };

/** Registers the weight and bias, which are undefined unless `affine`. They are not yet initialized. */
export function registerAffine(
  module: Affine,
  shape: Shape,
  affine: boolean,
  { bias, dtype, device }: TensorOptions & { bias: boolean },
): void {
  module.weight = module.registerParameter('weight', affine ? empty(shape, { dtype, device }) : undefined);
  module.bias = module.registerParameter('bias', affine && bias ? empty(shape, { dtype, device }) : undefined);
}

/** Sets the weight to ones and the bias to zeros. */
export function resetAffine({ weight, bias }: { weight: Tensor | undefined; bias?: Tensor }): void {
  if (weight) ones_(weight);
  if (bias) zeros_(bias);
}

/** A line that shows the `bare` options without their names, and then the `named` ones. LibTorch has no `bias`. */
export function printNorm<V extends object>(
  owner: string,
  values: V & { bias?: boolean },
  bare: readonly (keyof V)[],
  named: readonly (keyof V & string)[],
): string {
  const parts = [
    ...bare.map((key) => format(values[key])),
    ...named.map((key) => `${snakeCase(key)}=${format(values[key] ?? 'None')}`),
    ...(values.bias === false ? ['bias=false'] : []),
  ];
  return `torch::nn::${owner}(${parts.join(', ')})`;
}
