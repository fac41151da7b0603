/** The edge cases of the losses, Softmin and adaptive softmax, each under a name. */
import { FULL, type Row, type RowOptions, row, withOptions } from '../case/case.js';
import { type Input, indices, listed, longs } from '../case/inputs.js';
import { torch } from '../case/program.js';
import { adaptiveRows } from './adaptive.js';
import { type CtcCall, ctcRows } from './ctc.js';
import { softmaxRows } from './layers.js';
import { klRows, nllRows } from './losses.js';

const h = -Math.LN2;
const third = -1.0986122886681098;

/** Names the module form and the functional form. */
const named = (name: string, rows: Row[]) =>
  rows.map((given) => ({ ...given, name: `${name} (${given.module ? 'module' : 'function'})` }));

/** One sample with `frames` copies of `frame`, summed. */
function ctc(
  name: string,
  frames: number,
  frame: number[],
  target: number[],
  change?: Partial<CtcCall>,
  options?: RowOptions,
) {
  const input = listed(Array.from({ length: frames }, () => [frame]));
  const call: CtcCall = {
    input,
    targets: longs([target]),
    frames: [frames],
    lengths: [target.length],
    reduction: 'sum',
  };
  return named(`CTC, ${name}`, ctcRows({ ...call, ...change }, options));
}

const softmin = (name: string, input: Input) =>
  named(`Softmin, ${name}`, softmaxRows('softmin', input, 0, { accuracy: 'elementwise' }));

const refused = (name: string, cutoffs: number[], divValue?: number) =>
  row([], () => new torch.nn.AdaptiveLogSoftmaxWithLoss(8, 10, cutoffs, { divValue }), {
    name: `Adaptive, ${name}`,
    throws: 'ArgumentError',
  });

const MASKED = { departure: 'kl-masked' } as const;
const UNBATCHED = {
  input: listed([
    [third, third, third],
    [third, third, third],
  ]),
  targets: longs([1, 2]),
  lengthsAs: 'int64',
} as const;

export const behaviour = withOptions({ dtypes: FULL }, [
  ...ctc('gradient', 1, [h, h], [1]),
  ...ctc('gradient through a log-softmax', 1, [h, h], [1], { logits: true }),
  ...ctc('a class at -inf', 1, [h, h, -Infinity], [1]),
  ...ctc('a needed class at -inf', 2, [0, -Infinity], [1], { zeroInfinity: true }),
  ...ctc('cannot align', 2, [h, h], [1, 1]),
  ...ctc('cannot align, with zeroInfinity', 2, [h, h], [1, 1], { zeroInfinity: true }),
  ...ctc('empty target', 2, [h, h], []),
  ...ctc('input length 0 and target length 0', 2, [h, h], [1], { frames: [0], lengths: [0] }),
  ...ctc('input length 0 and target length 1', 2, [h, h], [1], { frames: [0] }),
  ...ctc('blank inside a target', 3, [-0.10536051565782628, -Math.LN10], [0]),
  ...(['sum', 'mean', 'none'] as const).flatMap((reduction) =>
    ctc(`unbatched ${reduction}`, 2, [], [1, 2], { ...UNBATCHED, reduction }),
  ),
  ...ctc('input length past T', 2, [h, h], [1], { frames: [3] }, { throws: 'IndexError' }),
  ...ctc('label out of range', 2, [third, third, third], [3], {}, { throws: 'IndexError', departure: 'refuses' }),

  ...named('NLL, weighted mean', nllRows([listed([-1, -2, -3, -4], [2, 2]), longs([0, 1]), listed([1, 3])])),
  ...named('NLL, all ignored', nllRows([listed([[-1, -2]]), longs([-100])])),
  ...named('NLL, class out of range', nllRows([listed([[-1, -2]]), longs([5])], {}, { throws: 'IndexError' })),

  ...(['batchmean', 'mean'] as const).flatMap((reduction) =>
    named(`KL, ${reduction}`, klRows([listed([[h, h]]), listed([[1, 0]])], { reduction }, MASKED)),
  ),
  ...named('KL, masked class', klRows([listed([[0, -Infinity]]), listed([[1, 0]])], {}, MASKED)),
  ...named(
    'KL, log target of -inf',
    klRows([listed([[h, h]]), listed([[0, -Infinity]])], { logTarget: true, reduction: 'sum' }, MASKED),
  ),

  ...softmin('large values', listed([1000, 1001])),
  ...softmin('one +inf', listed([0, Infinity])),
  ...softmin('only +inf', listed([Infinity, Infinity])),
  ...softmin('one -inf', listed([0, -Infinity])),
  ...softmin('0-d', listed(3)),

  refused('no cutoffs', []),
  refused('equal cutoffs', [4, 4]),
  refused('a cutoff at the number of classes', [4, 10]),
  refused('divValue 0', [4, 8], 0),
  ...named(
    'Adaptive, last cutoff',
    adaptiveRows({ features: 16, classes: 56, cutoffs: [1, 55] }, longs([0, 1, 54, 55])),
  ),
  ...named(
    'Adaptive, divValue 0.25',
    adaptiveRows({ features: 2, classes: 10, cutoffs: [4, 8], divValue: 0.25 }, indices(10, 9)),
  ),
  ...named(
    'Adaptive, a tail that no target hits',
    adaptiveRows({ features: 8, classes: 10, cutoffs: [4, 8], divValue: 2 }, longs([0, 5])),
  ),
  ...named(
    'Adaptive, zero-width tail',
    adaptiveRows({ features: 4, classes: 6, cutoffs: [2, 4] }, longs([0, 3, 4, 5])),
  ),
]);
