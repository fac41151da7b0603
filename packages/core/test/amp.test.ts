import * as torch from '@sconce/core';
import { describe, expect, test } from 'vitest';
import { expectError, leaf, useWatched, valuesOf, watchedBackend } from './backends.js';

const backend = await useWatched('cpu', { sync: false });
const { ArgumentError, AutogradError, DeviceError, DTypeError, autocast, nn, optim } = torch;
const { GradScaler } = torch.amp;

describe('autocast', () => {
  const dtypeOfProduct = (options) => torch.ones([2, 2], options).matmul(torch.ones([2, 2], options)).dtype;

  test('leaves a contraction to one element in float32, as PyTorch does', () => {
    const [vector, matrix] = [torch.ones([2]), torch.ones([2, 2])];
    const products = autocast('bfloat16', () => [
      vector.inner(vector),
      torch.tensordot(matrix, matrix),
      matrix.inner(vector),
    ]);
    expect(products.map(({ dtype }) => dtype)).toEqual(['float32', 'float32', 'bfloat16']);
  });

  test('nests, and ends with its function, also on a throw', () => {
    const inner = () => [
      autocast('float16', dtypeOfProduct),
      autocast('float16', dtypeOfProduct, { enabled: false }),
      dtypeOfProduct(),
    ];
    expect(autocast('bfloat16', inner)).toEqual(['float16', 'float32', 'bfloat16']);
    expect(autocast('bfloat16', () => [torch.isAutocastEnabled(), torch.getAutocastDtype()])).toEqual([
      true,
      'bfloat16',
    ]);
    expectError(() => autocast('float16', async () => {}), ArgumentError, 'must be synchronous');
    expect(dtypeOfProduct()).toBe('float32');
  });

  test('is off in backward', () => {
    const x = leaf(1);
    const seen = [];
    x.registerHook(() => seen.push(dtypeOfProduct()));
    autocast('float16', () => x.mul(2).backward());
    expect(seen).toEqual(['float32']);
  });

  test('refuses a dtype that is not 16-bit, or that the device lacks', async () => {
    await torch.registerBackend(watchedBackend('narrow', { dtypes: ['float32', 'int32', 'int64', 'bool'] }));
    expectError(() => autocast('float32', dtypeOfProduct), ArgumentError, "one of 'float16', 'bfloat16'");
    expectError(
      () => autocast('float16', () => dtypeOfProduct({ device: 'narrow' })),
      DTypeError,
      "autocast: device 'narrow' has no float16",
    );
  });
});

describe('GradScaler', () => {
  function iterate(scaler, optimizer, lossOf) {
    torch.scope(() => {
      optimizer.zeroGrad();
      scaler.scale(lossOf()).backward();
      scaler.step(optimizer);
      scaler.update();
    });
  }

  test('saves a gradient that float16 would lose, with no read and no leak', async () => {
    const trained = async (enabled) => {
      const model = new nn.Linear(1, 1, { bias: false });
      nn.init.zeros_(model.weight);
      const [sgd, scaler] = [new optim.SGD(model.parameters(), { lr: 2 ** 30 }), new GradScaler({ enabled })];
      const lossOf = () =>
        autocast('float16', () => model.forward(torch.ones([1])))
          .float()
          .mul(2 ** -30)
          .sum();
      iterate(scaler, sgd, lossOf);
      const before = [backend.live.size, backend.elementsRead];
      iterate(scaler, sgd, lossOf);
      expect([backend.live.size, backend.elementsRead]).toEqual(before);
      return valuesOf(model.weight);
    };
    expect([await trained(true), await trained(false)]).toEqual([[[-2]], [[0]]]);
  });

  test('goes on from a saved state, and refuses a bad one whole', async () => {
    const x = leaf(1);
    const [sgd, scaler, resumed] = [
      new optim.SGD([x], { lr: 1 }),
      new GradScaler({ initScale: 8, growthInterval: 2 }),
      new GradScaler(),
    ];
    iterate(scaler, sgd, () => x.mul(2));
    const state = await scaler.stateDictAsync();
    expect(state).toEqual({ scale: 8, growth_factor: 2, backoff_factor: 0.5, growth_interval: 2, _growth_tracker: 1 });
    expectError(() => scaler.stateDict(), DeviceError, 'stateDictAsync()');
    resumed.loadStateDict(state);
    expectError(
      () => resumed.loadStateDict({ ...state, scale: 1, backoff_factor: 2 }),
      ArgumentError,
      'backoff factor must be in (0, 1)',
    );
    expect(resumed.stateDict()).toEqual(state);
    iterate(resumed, sgd, () => x.mul(2));
    expect(await resumed.getScaleAsync()).toBe(16);
  });

  test('refuses calls out of order', () => {
    const x = leaf(1);
    const [sgd, scaler] = [new optim.SGD([x], { lr: 1 }), new GradScaler()];
    expectError(() => scaler.step(sgd), AutogradError, 'no loss has been scaled');
    scaler.scale(x).backward();
    expectError(() => scaler.update(), AutogradError, 'no optimizer has stepped');
    scaler.unscale_(sgd);
    expectError(() => scaler.unscale_(sgd), AutogradError, 'already unscaled');
    scaler.step(sgd);
    expectError(() => scaler.step(sgd), AutogradError, 'already stepped');
  });
});
