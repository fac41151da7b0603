/** Makes a trial's module in Sconce, as pytorch/sweep.py does in PyTorch. */
import * as torch from '@sconce/core';
import { nn, Tensor } from '@sconce/core';
import { mapValues } from '../serve.js';
import type { Recipe } from './modules.js';

type Forward = (...inputs: Tensor[]) => unknown;
type Runnable = nn.Module & { forward?: Forward };

function resolve(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(resolve);
  if (typeof value !== 'object' || value === null) return value;
  if ('module' in value) return build(value as Recipe);
  if ('parameter' in value) return nn.parameter(torch.randn(value.parameter as number[]));
  return mapValues(value as Record<string, unknown>, resolve);
}

export function build({ module, args }: Recipe): Runnable {
  if (module === 'Functional') return new nn.Functional(torch.tanh);
  return Reflect.construct(nn[module as 'Identity'], args.map(resolve));
}

const firstTensor = (result: unknown): Tensor =>
  result instanceof Tensor ? result : firstTensor(Object.values(result as object)[0]);

/** The first tensor that a module gives. A container with no `forward` applies its members in turn. */
export function forwardOf(module: Runnable): (inputs: Tensor[]) => Tensor {
  if (module.forward) return (inputs) => firstTensor((module.forward as Forward)(...inputs));
  if (module.children().length === 0) return ([x]) => module.parameters().reduce((y, scale) => y.mul(scale), x);
  return ([x]) => module.children().reduce((y, child) => forwardOf(child)([y]), x);
}
