/** Parameters: the tensors that a module registers when they are assigned to its fields. */
import { checkBoolean, checkOptions } from '../../arguments.js';
import { AutogradError } from '../../errors.js';
import { keep } from '../../tensor/scope.js';
import { checkTensor, type Tensor } from '../../tensor/tensor.js';

const parameters = /* @__PURE__ */ new WeakSet<object>();

/** Options of `nn.parameter` and `registerParameter`. */
export interface ParameterOptions {
  /** Whether the parameter is trained. Defaults to true. */
  requiresGrad?: boolean;
}

/** Whether `value` came from {@link parameter} or was registered as a parameter. */
export function isParameter(value: unknown): boolean {
  return parameters.has(value as object);
}

/** Makes a leaf a parameter. One that is already a parameter stays frozen or not, unless the options say. */
export function markParameter(caller: string, tensor: Tensor, options?: ParameterOptions): Tensor {
  const { requiresGrad = !isParameter(tensor) || tensor.requiresGrad } = checkOptions(caller, options, [
    'requiresGrad',
  ]);
  if (!checkTensor(caller, 'the parameter', tensor).isLeaf) {
    throw new AutogradError(`${caller}: a parameter must be a leaf, not the result of an op. Use nn.parameter(tensor)`);
  }
  parameters.add(tensor.requiresGrad_(checkBoolean(caller, 'requiresGrad', requiresGrad)));
  return keep(tensor);
}

/**
 * A leaf that shares the elements of `tensor` and requires gradients. Assigning it to a field of a module registers it
 * under the field's name. Throws for an integer dtype, unless `requiresGrad` is false.
 */
export function parameter(tensor: Tensor, options?: ParameterOptions): Tensor {
  return markParameter('parameter', checkTensor('parameter', 'the input', tensor).detach(), options);
}
