import * as torch from '@sconce/core';
import { optim } from '@sconce/core';
import { expect, test } from 'vitest';
import { expectError, leaf, useWatched, valuesOf, watchedBackend } from '../backends.js';

const backend = await useWatched();
await torch.registerBackend(watchedBackend('gpu', { sync: false }));

/** Rosenbrock's valley, whose least point is (1, 1). */
function valley(options, device = 'cpu', start = [-1.2, 1]) {
  const param = torch.tensor(start, { dtype: 'float64', device, requiresGrad: true });
  const lbfgs = new optim.LBFGS([param], { lineSearchFn: 'strong_wolfe', ...options });
  const closure = () =>
    torch.scope(() => {
      lbfgs.zeroGrad();
      const [x, y] = param.unbind();
      const loss = x.sub(1).square().add(y.sub(x.square()).square().mul(100));
      loss.backward();
      return loss;
    });
  return { param, lbfgs, closure };
}

test('finds the least point, and takes the same steps where reads are asynchronous', async () => {
  const [here, there] = ['cpu', 'gpu'].map((device) => valley({ maxIter: 60 }, device));
  expect(here.lbfgs.step(here.closure).item()).toBeCloseTo(24.2);
  for (const value of here.param.tolist()) expect(value).toBeCloseTo(1, 4);

  expectError(() => there.lbfgs.step(there.closure), torch.DeviceError, 'stepAsync');
  const pending = there.lbfgs.stepAsync(async () => there.closure());
  await expect(there.lbfgs.stepAsync(there.closure)).rejects.toThrow('has not finished');
  expect(await valuesOf(pending)).toBeCloseTo(24.2);
  expect(await valuesOf(there.param)).toEqual(here.param.tolist());
});

test('holds no more than its history', () => {
  const { lbfgs, closure } = valley({ maxIter: 5, historySize: 2 });
  const live = [0, 1].map(() => {
    torch.scope(() => void lbfgs.step(closure));
    return backend.live.size;
  });
  expect(live[1]).toBe(live[0]);
});

test("resumes exactly from a state dict in PyTorch's layout", () => {
  const first = valley({ maxIter: 4 });
  first.lbfgs.step(first.closure);
  const saved = first.lbfgs.stateDict();
  expect(saved.param_groups).toMatchObject([{ max_eval: 5, line_search_fn: 'strong_wolfe' }]);
  // PyTorch saves these as tensors, beside its scratch space.
  const [state] = Object.values(saved.state);
  Object.assign(state, { t: torch.tensor(state.t, { dtype: 'float64' }), al: [null] });
  const second = valley({}, 'cpu', first.param.tolist());
  expectError(
    () => second.lbfgs.loadStateDict({ ...saved, state: { 0: { ...state, ro: [] } } }),
    torch.ArgumentError,
    'one length',
  );
  second.lbfgs.loadStateDict(saved);
  for (const { lbfgs, closure } of [first, second]) lbfgs.step(closure);
  expect(second.param.tolist()).toEqual(first.param.tolist());
});

test('a closure that throws in a line search leaves the parameters as they were, and the optimizer usable', () => {
  const { param, lbfgs, closure } = valley({ maxIter: 60 });
  let calls = 0;
  const failing = () => {
    if (++calls === 2) throw new RangeError('no more data');
    return closure();
  };
  expect(() => lbfgs.step(failing)).toThrow(RangeError);
  expect(param.tolist()).toEqual([-1.2, 1]);
  lbfgs.step(closure);
  expect(closure().item()).toBeLessThan(1e-6);
});

test.each([
  [() => new optim.LBFGS([leaf([1])]).step(), 'needs a closure'],
  [() => new optim.LBFGS([leaf([1])]).step(() => {}), 'must return the loss'],
  [() => new optim.LBFGS([{ params: leaf([1]) }, { params: leaf([1]) }]), 'only one group'],
])('refuses %s', (run, text) => expectError(run, torch.ArgumentError, text));
