/** What the optimizers' fused ops share: one in-place program over a parameter and its state. */
import { checkWritable } from '../../autograd/writes.js';
import { runMap } from '../../backend/map.js';
import { DTypeError, ShapeError } from '../../errors.js';
import { computeType, type Expr } from '../../ir/expr.js';
import { buildProgram, type Program } from '../../ir/program.js';
import { dtypeCode } from '../../tensor/dtype.js';
import { formatShape, sameShape } from '../../tensor/layout.js';
import type { Tensor } from '../../tensor/tensor.js';

/** Checks that a parameter can be written, and that its gradient and state are like it. An update has no outputs. */
export function checkUpdate(operands: readonly [Tensor, ...(Tensor | undefined)[]]): [] {
  const [param] = operands;
  if (!param.isFloatingPoint()) throw new DTypeError(`step: a parameter must be floating-point, got ${param.dtype}`);
  checkWritable('step', param, false);
  for (let i = 1; i < operands.length; i++) {
    const other = operands[i];
    if (!other || (other.dtype === param.dtype && sameShape(other.shape, param.shape))) continue;
    const [expected, found] = [param, other].map(({ dtype, shape }) => `${dtype} ${formatShape(shape)}`);
    throw new ShapeError(`step: a ${expected} parameter has a gradient or state that is ${found}`);
  }
  return [];
}

/**
 * Makes the function that runs an update rule. `flags` choose the form of the rule, and with the dtype decide its
 * program. Hyperparameters are run-time scalars, so changing one compiles nothing.
 */
export function updateRule<Flags extends readonly boolean[]>(
  name: string,
  rule: (flags: Flags, inputs: Expr[], scalars: Expr[]) => Expr[],
): (flags: Flags, inputs: Tensor[], scalars: number[], outputs: Tensor[]) => [] {
  const programs = new Map<number, Program>();
  return (flags, inputs, scalars, outputs) => {
    const { dtype } = inputs[0];
    let key = dtypeCode(dtype);
    for (const flag of flags) key = key * 2 + Number(flag);
    let program = programs.get(key);
    if (!program) {
      const signature = {
        inputs: inputs.map(() => dtype),
        scalars: scalars.map(() => computeType(dtype)),
        outputs: outputs.map(() => dtype),
      };
      program = buildProgram(name, signature, (values, constants) => rule(flags, values, constants));
      programs.set(key, program);
    }
    runMap(program, inputs, scalars, outputs);
    return [];
  };
}

/** The gradient that an update follows. Without decay the parameter is left out, since `0 * inf` is not 0. */
export function effectiveGradient(grad: Expr, maximize: boolean, param: Expr, weightDecay: Expr | undefined): Expr {
  const signed = maximize ? grad.neg() : grad;
  return weightDecay ? signed.add(param.mul(weightDecay)) : signed;
}
