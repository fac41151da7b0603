/** Holds `x.f_(...)` to the results of `x.f(...)`. */
import { ShapeError, Tensor } from '@sconce/core';
import { isLarge } from '../case/case.js';
import { type Program, Ref } from '../case/program.js';
import { demand } from './compare.js';
import type { Check } from './subject.js';

/** The name of the in-place twin, if the program is one method call on its first input and that method has one. */
export function inPlaceTwin({ calls }: Program): string | undefined {
  const name = `${calls[0]?.target.path}_`;
  return calls.length === 1 && calls[0].target.slot === 1 && name in Tensor.prototype ? name : undefined;
}

/** Applies where the target can hold the result without a cast, and expects an error where its shape is too small. */
export const inPlace: Check = async (subject, plain) => {
  const { program, inputs, contiguous } = subject.given;
  const twin = inPlaceTwin(program);
  const [output] = plain.outputs;
  if (!twin || (output.dtype !== inputs[0].dtype && output.dtype !== 'bool')) return;
  const large = isLarge(subject.given);
  const { args } = program.calls[0];
  const write = (slot: number) => ({ kind: 'call' as const, target: new Ref(slot, [twin]), args });
  // The result is the target itself, not what the call returns.
  const direct = {
    order: 0,
    writesFirst: true,
    program: { ...program, calls: [write(1)], result: new Ref(1) },
  } as const;

  if (`${output.shape}` !== `${inputs[0].shape}`) {
    const error = await subject.run(direct).catch((cause: unknown) => cause);
    demand(
      error instanceof ShapeError,
      () => `${twin} on a target of the wrong shape gave ${error}, expected a ShapeError`,
    );
    return;
  }
  for (const layout of contiguous || large ? (['offset'] as const) : (['offset', 'stepped'] as const)) {
    const [written] = (await subject.run({ ...direct, layouts: [layout, 'contiguous'] })).outputs;
    const asBool = { ...written, dtype: output.dtype, data: Array.from(written.data, Number) };
    subject.compareOutputs({ outputs: [output.dtype === 'bool' ? asBool : written] });
  }
  if (plain.tracked.length === 0 || large) return;
  const copy = program.inputs + 1;
  const calls = [{ kind: 'call' as const, target: new Ref(1, ['clone']), args: [] }, write(copy)];
  subject.compareAll(await subject.run({ program: { ...program, calls, result: new Ref(copy) } }));
};
