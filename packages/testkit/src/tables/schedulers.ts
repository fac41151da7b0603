/** Learning-rate schedulers, over 50 steps. */
import type { optim as Optimizers } from '@sconce/core';
import { row, withOptions } from '../case/case.js';
import { tabulated, torch } from '../case/program.js';

const { optim } = torch;
const { lrScheduler } = optim;

const STEPS = 50;

type Stepping = { step(...metric: never[]): void; getLastLr(): number[] };
type Make = (optimizer: Optimizers.Optimizer) => Stepping;

function twoGroups(kind: 'SGD' | 'Adam' = 'SGD'): Optimizers.Optimizer {
  const groups = [0.5, 0.03].map((lr) => ({ params: [torch.zeros([1]).requiresGrad_()], lr }));
  return new optim[kind](groups, { lr: 1 });
}

/** The rates of both groups at the start and after each step. Each pair is held to its own size. */
function ratesOf(scheduler: Stepping, count = STEPS, metric?: (step: number) => number) {
  return Array.from({ length: count + 1 }, (_, step) => {
    if (step > 0) scheduler.step(...((metric ? [metric(step)] : []) as never[]));
    return scheduler.getLastLr();
  });
}

const schedule = (name: string, make: Make, metric?: (step: number) => number) =>
  row([], () => ratesOf(make(twoGroups()), STEPS, metric), { name });

/** It stops after 20 steps, and a new scheduler goes on from the optimizer's groups. */
const resumed = (name: string, make: (optimizer: Optimizers.Optimizer, options: { lastEpoch: number }) => Stepping) =>
  row(
    [],
    () => {
      const optimizer = twoGroups();
      ratesOf(make(optimizer, { lastEpoch: -1 }), 20);
      return ratesOf(make(optimizer, { lastEpoch: 20 }), 29);
    },
    { name: `${name} from lastEpoch` },
  );

const cycle = (kind: 'SGD' | 'Adam', maxLr: number | number[], options: Optimizers.OneCycleLROptions) =>
  row(
    [],
    () => {
      const optimizer = twoGroups(kind);
      const scheduler = new optim.OneCycleLR(optimizer, maxLr, options);
      const group = optimizer.paramGroups[1] as unknown as { momentum: number; betas: number[] };
      return Array.from({ length: STEPS }, () => {
        const rates = [scheduler.getLastLr(), torch.tensor(kind === 'SGD' ? group.momentum : group.betas[0])];
        scheduler.step();
        return rates;
      });
    },
    { name: `OneCycleLR of ${kind} to ${maxLr} ${JSON.stringify(options)}` },
  );

const warmUp = tabulated(STEPS + 1, (epoch) => Math.min((epoch + 1) / 10, 10 / (epoch + 1)));
const halving = tabulated(STEPS + 1, (epoch) => 1 / (1 + epoch));
/** It improves by ever less, with setbacks. */
const falling = (step: number) => 1 + 8 / (step * step) + (step % 7 < 3 ? 0.05 : 0);

const PLATEAUS: [Optimizers.ReduceLROnPlateauOptions, sign: number][] = [
  [{ threshold: 0.05 }, 1],
  [{ factor: 0.5, patience: 2, cooldown: 3, minLr: [0.01, 0.02] }, 1],
  [{ mode: 'max', patience: 1, threshold: 0.02, thresholdMode: 'abs', eps: 1e-4 }, -1],
  [{ patience: 3, threshold: 0.02, thresholdMode: 'abs', minLr: 1e-3 }, 1],
  [{ mode: 'max', patience: 4, factor: 0.7 }, 1],
];

export const schedulers = withOptions({ gradients: false, variants: [] }, [
  schedule('StepLR', (o) => new optim.StepLR(o, 15)),
  schedule('StepLR with gamma', (o) => new lrScheduler.StepLR(o, 7, { gamma: 0.6 })),
  schedule('MultiStepLR', (o) => new optim.MultiStepLR(o, [30, 10])),
  schedule('MultiStepLR with repeats', (o) => new lrScheduler.MultiStepLR(o, [0, 9, 9, 41], { gamma: 0.6 })),
  schedule('ExponentialLR', (o) => new optim.ExponentialLR(o, 0.93)),
  schedule('CosineAnnealingLR', (o) => new optim.CosineAnnealingLR(o, 60)),
  schedule('CosineAnnealingLR past TMax', (o) => new lrScheduler.CosineAnnealingLR(o, 3, { etaMin: 0.01 })),
  schedule('LinearLR', (o) => new optim.LinearLR(o)),
  schedule('LinearLR down', (o) => new lrScheduler.LinearLR(o, { startFactor: 0.9, endFactor: 0.1, totalIters: 40 })),
  schedule('LambdaLR', (o) => new optim.LambdaLR(o, warmUp)),
  schedule('LambdaLR by group', (o) => new lrScheduler.LambdaLR(o, [warmUp, halving])),
  schedule('SequentialLR', (o) => {
    const stages = [new optim.LinearLR(o), new optim.CosineAnnealingLR(o, 40), new optim.StepLR(o, 4, { gamma: 0.5 })];
    return new optim.SequentialLR(o, stages, [8, 33]);
  }),
  schedule('SequentialLR from a milestone of 0', (o) => {
    const stages = [new optim.LinearLR(o), new lrScheduler.ExponentialLR(o, 0.9), new optim.LambdaLR(o, halving)];
    return new lrScheduler.SequentialLR(o, stages, [0, 20]);
  }),
  row(
    [],
    () => {
      const optimizer = twoGroups();
      const [first, second] = [new optim.ExponentialLR(optimizer, 0.9), new optim.StepLR(optimizer, 6, { gamma: 1.5 })];
      return Array.from({ length: STEPS }, () => {
        first.step();
        second.step();
        return second.getLastLr();
      });
    },
    { name: 'two schedulers on one optimizer' },
  ),

  cycle('SGD', 2, { totalSteps: STEPS }),
  cycle('Adam', [1, 3], {
    epochs: 5,
    stepsPerEpoch: 10,
    pctStart: 0.25,
    threePhase: true,
    divFactor: 5,
    finalDivFactor: 4,
  }),
  cycle('SGD', 1, { totalSteps: 51, annealStrategy: 'linear', baseMomentum: [0.5, 0.6], maxMomentum: 0.7 }),
  cycle('Adam', 1, { totalSteps: STEPS, cycleMomentum: false }),
  row([], () => ratesOf(new lrScheduler.OneCycleLR(twoGroups(), 1, { totalSteps: 3 }), 4), {
    name: 'OneCycleLR past its end',
    throws: 'ArgumentError',
  }),

  ...PLATEAUS.map(([options, sign], i) =>
    schedule(
      `ReduceLROnPlateau ${JSON.stringify(options)}`,
      (o) => new (i % 2 === 0 ? optim : lrScheduler).ReduceLROnPlateau(o, options),
      (step) => sign * falling(step),
    ),
  ),

  resumed('StepLR', (o, options) => new optim.StepLR(o, 7, options)),
  resumed('MultiStepLR', (o, options) => new optim.MultiStepLR(o, [5, 30], options)),
  resumed('ExponentialLR', (o, options) => new optim.ExponentialLR(o, 0.9, options)),
  resumed('CosineAnnealingLR', (o, options) => new optim.CosineAnnealingLR(o, 60, options)),
  resumed('LinearLR', (o, options) => new optim.LinearLR(o, { totalIters: 30, ...options })),
  resumed('LambdaLR', (o, options) => new optim.LambdaLR(o, warmUp, options)),
  resumed('OneCycleLR', (o, options) => new optim.OneCycleLR(o, 1, { totalSteps: 60, ...options })),
]);
