import { defineFused } from '../../backend/dispatch.js';
import { checkGuardedUpdate, effectiveGradient, updateRule } from './update.js';

const update = /* @__PURE__ */ updateRule<
  [maximize: boolean, decays: boolean, hasMomentum: boolean, centered: boolean]
>('rmsprop_step_', ([maximize, decays, hasMomentum, centered], [param, grad, squareAvg, ...optional], scalars) => {
  const [lr, alpha, gain, eps, weightDecay, momentum] = scalars;
  const [buffer, gradAvg] = [optional[0], optional[Number(hasMomentum)]];
  const g = effectiveGradient(grad, maximize, param, decays ? weightDecay : undefined);
  const square = squareAvg.mul(alpha).add(g.mul(gain).mul(g));
  const mean = centered ? gradAvg.add(g.sub(gradAvg).mul(gain)) : undefined;
  const scaled = g.div((mean ? square.sub(mean.mul(mean)) : square).sqrt().add(eps));
  const velocity = hasMomentum ? buffer.mul(momentum).add(scaled) : undefined;
  return [param.sub((velocity ?? scaled).mul(lr)), square, velocity, mean].filter((result) => result !== undefined);
});

/** One step of RMSprop on one parameter. */
export const rmspropStep = /* @__PURE__ */ defineFused({
  name: 'rmsprop_step_',
  caller: 'step',
  mutates: [0, 2, 3, 4],
  infer: checkGuardedUpdate,
  lower([param, grad, squareAvg, buffer, gradAvg, , skip], { lr, alpha, eps, weightDecay, momentum, maximize }) {
    const state = [squareAvg, buffer, gradAvg].filter((tensor) => tensor !== undefined);
    return update(
      [maximize, weightDecay !== 0, buffer !== undefined, gradAvg !== undefined],
      [param, grad, ...state],
      [lr, alpha, 1 - alpha, eps, weightDecay, momentum],
      [param, ...state],
      undefined,
      skip,
    );
  },
  derivative: 'none',
});
