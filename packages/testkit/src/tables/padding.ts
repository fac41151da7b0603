/** `pad` and the padding modules. */
import type { nn as Nn } from '@sconce/core';
import { ALL, FLOATS, FULL, moduleRow, type Row, type RowOptions, row, withOptions } from '../case/case.js';
import { any } from '../case/inputs.js';
import { torch } from '../case/program.js';

const { nn } = torch;

function pad(shape: number[], counts: number[], options: Nn.functional.PadFuncOptions, rowOptions?: RowOptions): Row {
  return row([any(...shape)], (x) => nn.functional.pad(x, counts, options), rowOptions);
}

const COUNTS = [1, 2, 0, 1, 2, 0];

function layer(kind: 'Constant' | 'Zero' | 'Reflection' | 'Replication' | 'Circular', rank: 1 | 2 | 3): Row {
  const counts = COUNTS.slice(0, 2 * rank);
  const build = () =>
    kind === 'Constant' ? new nn[`${kind}Pad${rank}d`](counts, 3.5) : new nn[`${kind}Pad${rank}d`](counts);
  const printed = `torch::nn::${kind}Pad${rank}d(padding=[${counts.join(', ')}]${kind === 'Constant' ? ', value=3.5' : ''})`;
  return moduleRow({ build, printed }, [any(2, ...[3, 2, 3].slice(-rank))], (module, x) => module.forward(x));
}

const MODES = ['constant', 'reflect', 'replicate', 'circular'] as const;

export const padding = withOptions({ accuracy: 'exact', variants: [] }, [
  pad([2, 3], [1, 2, 1, 0], { value: 1 }, { dtypes: ALL, variants: ['empty', 'non-finite'] }),
  pad([2, 1, 3], [1, 1, 0, 2, 1, 0], { value: -Infinity }),
  pad([2, 1, 2, 2, 2], [1, 0, 0, 1, 1, 0, 0, 1, 1, 0], {}),
  pad([], [], {}),
  pad([2, 4], [3, -4], {}),
  pad([2, 4], [-2, -2], {}),
  pad([2, 4], [-5, 3], { mode: 'reflect' }),
  pad([2, 4], [3, -5], { mode: 'replicate' }),
  pad([2, 1], [3, 6], { mode: 'replicate' }),
  pad([1, 3, 2], [2, 2, 3, 3], { mode: 'circular' }),
  ...MODES.flatMap((mode) => [
    pad([2, 2, 3, 4], [3, 1, 2, 2], { mode }, { dtypes: mode === 'reflect' ? [...FLOATS, 'int64', 'uint8'] : FULL }),
    pad([1, 2, 4, 5], [-1, 2, 1, -2], { mode }, { dtypes: FULL }),
    pad([2, 19], [5, 9], { mode }, { variants: ['non-finite'] }),
    pad([2, 1, 3, 2, 5], [1, 0, 1, 1, 0, 2], { mode }),
    pad([0, 2, 3], [1, 1], { mode }),
    pad([2, 3], [0, 0], { mode }),
  ]),
  pad([3, 7, 41, 67], [3, 2, 1, 4], { mode: 'reflect' }),

  ...(['Constant', 'Zero', 'Reflection', 'Replication', 'Circular'] as const).flatMap((kind) =>
    ([1, 2, 3] as const).map((rank) => layer(kind, rank)),
  ),
  moduleRow(
    { build: () => new nn.ReflectionPad2d(1), printed: 'torch::nn::ReflectionPad2d(padding=[1, 1, 1, 1])' },
    [any(2, 2, 3, 3)],
    (module, x) => module.forward(x),
  ),

  ...withOptions({ throws: 'ShapeError' }, [
    pad([2, 4], [4, 0], { mode: 'reflect' }),
    pad([2, 4], [5, 0], { mode: 'circular' }),
    pad([2, 4], [-5, 3], {}),
    pad([2, 4], [-2, -2], { mode: 'replicate' }),
    pad([4], [1, 1], { mode: 'replicate' }),
    pad([2, 0, 4], [1, 1], { mode: 'reflect' }),
  ]),
  ...withOptions({ throws: 'ArgumentError' }, [
    pad([2, 4], [1], {}),
    pad([4], [1, 1, 1, 1], {}),
    pad([2, 4], [1, 1], { mode: 'reflect', value: 1 }),
  ]),
]);
