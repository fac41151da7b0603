/** The checks that only modules get. Each changes the module on its way to the call, which must still match PyTorch. */
import { type nn, noGrad, scope } from '@sconce/core';
import { demand } from './compare.js';
import type { Setup } from './run.js';
import type { Check, Subject } from './subject.js';

const adapting =
  (adapt: (subject: Subject, ...args: Parameters<Required<Setup>['adapt']>) => nn.Module): Check =>
  async (subject) => {
    if (subject.given.module) subject.compareAll(await subject.run({ adapt: (...args) => adapt(subject, ...args) }));
  };

/** Ruins whatever still shares the module's parameters. */
function spoil(module: nn.Module): void {
  for (const parameter of module.parameters()) noGrad(() => parameter.fill_(Number.NaN));
}

/** By name. */
export const MODULE_CHECKS: Record<string, Check> = {
  printing: adapting(({ given }, module) => {
    demand(`${module}` === given.module?.printed, () => `it prints\n${module}\nexpected\n${given.module?.printed}`);
    return module;
  }),

  clone: adapting((_, module) => {
    const copy = module.clone();
    demand(copy.constructor === module.constructor && `${copy}` === `${module}`, () => `the clone is ${copy}`);
    spoil(module);
    return copy;
  }),

  'state round trip': adapting(({ given }, module, build) => {
    const expected = Object.keys(given.module?.state ?? {});
    // A row with no state can still give the constructor a buffer.
    const keys = expected.length > 0 ? scope(() => Object.keys(module.stateDict())) : module.parameters();
    demand(`${keys}` === `${expected}`, () => `the state is [${keys}], expected [${expected}]`);
    const fresh = build();
    scope(() => void fresh.loadStateDict(module.stateDict()));
    spoil(module);
    return fresh;
  }),

  to: adapting(({ given, devices }, module) => {
    const parameters = module.parameters();
    const move = (destination: { dtype?: typeof given.dtype; device?: string }) => {
      module.to(destination);
      for (const [i, { dtype, device }] of module.parameters().entries()) {
        const arrived = dtype === (destination.dtype ?? dtype) && device === (destination.device ?? device);
        demand(arrived, () => `after to(${JSON.stringify(destination)}), parameter ${i} is ${dtype} on ${device}`);
      }
    };
    // Both round trips are exact.
    if (devices.tested.dtypes.includes('float64'))
      for (const dtype of ['float64', given.dtype] as const) move({ dtype });
    if (devices.tested.readSync) {
      const { reads } = devices.ledger;
      for (const { name } of [devices.decomposed, devices.tested]) move({ device: name });
      devices.ledger.reads = reads;
    }
    demand(
      module.parameters().every((parameter, i) => parameter === parameters[i]),
      () => 'to() replaced a parameter',
    );
    return module;
  }),
};
