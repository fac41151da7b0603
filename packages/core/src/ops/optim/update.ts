/** What the optimizers' fused ops share: one in-place program over a parameter and its state. */
import { checkWritable } from '../../autograd/writes.js';
import { runMap } from '../../backend/map.js';
import type { Guard } from '../../backend/signatures/optim.js';
import { DTypeError, ShapeError } from '../../errors.js';
import { computeType, type Expr } from '../../ir/expr.js';
import { buildProgram, type Program } from '../../ir/program.js';
import { dtypeCode } from '../../tensor/dtype.js';
import { formatShape, sameShape } from '../../tensor/layout.js';
import type { Tensor } from '../../tensor/tensor.js';
import { PointwiseOp } from '../pointwise/op.js';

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

/** The same, for operands that end in a {@link Guard}. */
export function checkGuardedUpdate(operands: readonly [Tensor, ...(Tensor | undefined)[]]): [] {
  return checkUpdate(operands.slice(0, -2) as [Tensor]);
}

type Rule<Flags> = (flags: Flags, inputs: Expr[], scalars: Expr[], count: Expr | undefined) => Expr[];
type Run<Flags> = (
  flags: Flags,
  inputs: Tensor[],
  scalars: number[],
  outputs: Tensor[],
  ...guard: Partial<Guard<Tensor>>
) => [];

/**
 * Makes the function that runs an update rule. `flags` choose the form of the rule, and with the dtype decide its
 * program. Hyperparameters are run-time scalars, so changing one compiles nothing. Under a guard, each output must also
 * be an input, since that is what a skipped step stores.
 */
export function updateRule<Flags extends readonly boolean[]>(name: string, rule: Rule<Flags>): Run<Flags> {
  const programs = new Map<number, Program>();
  return (flags, inputs, scalars, outputs, count, skip) => {
    const { dtype } = inputs[0];
    const operands = count || skip ? [...inputs, count, skip].filter((operand) => operand !== undefined) : inputs;
    let key = dtypeCode(dtype) * 4 + (count ? 2 : 0) + (skip ? 1 : 0);
    for (const flag of flags) key = key * 2 + Number(flag);
    let program = programs.get(key);
    if (!program) {
      const real = computeType(dtype);
      const signature = {
        inputs: operands.map((operand) => operand.dtype),
        scalars: scalars.map(() => real),
        outputs: outputs.map(() => dtype),
      };
      program = buildProgram(name, signature, (values, constants) => {
        const results = rule(flags, values, constants, count && values[inputs.length].cast(real));
        if (!skip) return results;
        const proceeds = values[operands.length - 1].eq(0);
        return results.map((result, i) => proceeds.select(result, values[inputs.indexOf(outputs[i])]));
      });
      programs.set(key, program);
    }
    runMap(program, operands, scalars, outputs);
    return [];
  };
}

/** Adds 1 to a count of steps, unless `skip` is not 0. */
export const COUNT_UNLESS = /* @__PURE__ */ new PointwiseOp({
  name: 'count_unless',
  takes: 'any',
  expression: (count, skip) => skip.eq(0).select(count.add(1), count),
});

/** The gradient that an update follows. Without decay the parameter is left out, since `0 * inf` is not 0. */
export function effectiveGradient(grad: Expr, maximize: boolean, param: Expr, weightDecay: Expr | undefined): Expr {
  const signed = maximize ? grad.neg() : grad;
  return weightDecay ? signed.add(param.mul(weightDecay)) : signed;
}
