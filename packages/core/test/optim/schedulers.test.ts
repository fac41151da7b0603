import * as torch from '@sconce/core';
import { optim } from '@sconce/core';
import { expect, test } from 'vitest';
import { expectError, leaf, useWatched } from '../backends.js';

await useWatched();

const sgd = () => new optim.SGD([leaf([1])], { lr: 0.5 });

function run(scheduler, count) {
  return Array.from({ length: count }, () => {
    scheduler.step(...(scheduler instanceof optim.ReduceLROnPlateau ? [torch.tensor(1)] : []));
    const [{ lr, momentum }] = scheduler.optimizer.paramGroups;
    return [lr, momentum];
  });
}

const sequential = (o, options) =>
  new optim.SequentialLR(
    o,
    [new optim.LinearLR(o), new optim.ExponentialLR(o, 0.9), new optim.StepLR(o, 2)],
    [3, 8],
    options,
  );

const COUNTED = 'base_lrs last_epoch _step_count _last_lr';

// The keys are PyTorch's.
test.each([
  [(o) => new optim.StepLR(o, 3), `step_size gamma ${COUNTED}`],
  [(o) => new optim.MultiStepLR(o, [2, 7]), `milestones gamma ${COUNTED}`],
  [(o) => new optim.ExponentialLR(o, 0.9), `gamma ${COUNTED}`],
  [(o) => new optim.CosineAnnealingLR(o, 7), `T_max eta_min ${COUNTED}`],
  [(o) => new optim.LinearLR(o, { totalIters: 8 }), `start_factor end_factor total_iters ${COUNTED}`],
  [(o) => new optim.LambdaLR(o, (epoch) => 1 / (1 + epoch)), `lr_lambdas ${COUNTED}`],
  [
    (o) => new optim.OneCycleLR(o, 1, { totalSteps: 20 }),
    `total_steps _schedule_phases _anneal_func_type cycle_momentum use_beta1 ${COUNTED}`,
  ],
  [sequential, '_milestones _schedulers last_epoch _last_lr'],
  [
    (o) => new optim.ReduceLROnPlateau(o, { patience: 2, cooldown: 2 }),
    'factor default_min_lr min_lrs patience cooldown eps last_epoch _last_lr mode_worse mode threshold threshold_mode best cooldown_counter num_bad_epochs',
  ],
])('%s resumes through JSON', (make, keys) => {
  for (const done of [0, 5]) {
    const [first, second] = [make(sgd()), make(sgd())];
    run(first, done);
    const saved = JSON.parse(JSON.stringify([first.stateDict(), first.optimizer.stateDict()]));
    expect(Object.keys(saved[0]).sort()).toEqual(keys.split(' ').sort());
    expectError(
      () => second.loadStateDict({ ...saved[0], _last_lr: [1, 2] }),
      torch.ArgumentError,
      'rates of 1 groups',
    );
    expectError(() => second.loadStateDict({ ...saved[0], last_epoch: '5' }), torch.ArgumentError, 'last_epoch');
    second.loadStateDict(saved[0]);
    second.optimizer.loadStateDict(saved[1]);
    expect(run(second, 7)).toEqual(run(first, 7));
  }
});

test('SequentialLR resumes from lastEpoch in the scheduler that is due', () => {
  const first = sequential(sgd());
  run(first, 4);
  const optimizer = sgd();
  optimizer.loadStateDict(first.optimizer.stateDict());
  expect(optimizer.paramGroups[0].initialLr).toBe(0.5);
  const second = sequential(optimizer, { lastEpoch: 3 });
  expect(run(second, 8)).toEqual(run(first, 8));
});

test('a rate that would fall below 0 is 0', () => {
  const scheduler = new optim.OneCycleLR(sgd(), 1, { totalSteps: 5, annealStrategy: 'linear' });
  expect(run(scheduler, 5)[4][0]).toBe(0);
  const [optimizer, saved] = [sgd(), scheduler.optimizer.stateDict()];
  saved.param_groups[0].lr = -1e-17;
  optimizer.loadStateDict(saved);
  expect(optimizer.paramGroups[0].lr).toBe(0);
});

test("a scheduler of the user's own saves its fields, and must start", () => {
  class Dividing extends optim.LRScheduler {
    byHowMuch = 2;
    getLr() {
      return this.baseLrs.map((lr) => lr / this.byHowMuch ** this.lastEpoch);
    }
  }
  const scheduler = new Dividing(sgd());
  expectError(() => scheduler.step(), torch.ArgumentError, 'this.start()');
  scheduler.start();
  scheduler.step();
  expect(scheduler.stateDict()).toMatchObject({ by_how_much: 2, _last_lr: [0.25] });
});

test.each([
  [(o) => new optim.StepLR(o, 3, 0.5), 'expected an options object'],
  [(o) => new optim.StepLR(o, 0), 'stepSize must be an integer of at least 1'],
  [() => new optim.StepLR([leaf([1])], 3), 'expected an optimizer'],
  [(o) => new optim.StepLR(o, 3, { lastEpoch: 4 }), 'needs an initialLr'],
  [(o) => new optim.StepLR(o, 3).step(0.1), 'Only ReduceLROnPlateau'],
  [(o) => new optim.LambdaLR(o, [Math.abs, Math.abs]), 'one value for each of 1 groups'],
  [(o) => new optim.LambdaLR(o, () => {}), 'a learning rate must be a number'],
  [(o) => new optim.OneCycleLR(o, 1, {}), 'give totalSteps'],
  [() => new optim.OneCycleLR(new optim.Adagrad([leaf([1])]), 1, { totalSteps: 3 }), 'no momentum'],
  [(o) => new optim.SequentialLR(o, [new optim.LinearLR(sgd())], []), 'schedulers of this optimizer'],
  [(o) => new optim.SequentialLR(o, [new optim.LinearLR(o)], [3]), 'need 0 milestones'],
  [(o) => new optim.ReduceLROnPlateau(o).step(), 'takes a metric'],
])('refuses %s', (make, text) => expectError(() => make(sgd()), torch.ArgumentError, text));
