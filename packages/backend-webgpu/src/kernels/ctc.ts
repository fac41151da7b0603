/** CTC loss, with no read of its lengths. A training call fills the lattice in both directions at once. */
import type { CtcLossAttrs, KernelContext, Kernels } from '@sconce/core/backend';
import type { GpuBuffer, GpuView } from '../runtime/memory.js';
import { blank, type Launch, type Runtime } from '../runtime/runtime.js';
import { generateGradient, generateLattice, generateLosses, generateTable, TABLE_HEADER } from './ctc-shaders.js';
import { THREADS, zeros } from './map.js';
import { groupsFor } from './team.js';

interface Context extends KernelContext {
  readonly table: GpuView;
  readonly lattice: GpuView;
}

/** The most turns of a thread's loops in one dispatch. Drivers end a shader that runs for too long. */
const MOST_TURNS = 2 ** 14;

function sizesOf(
  { shape, strides }: GpuView,
  { table, lattice }: Omit<Context, 'release'>,
  { blank: blankClass, zeroInfinity }: CtcLossAttrs,
): number[] {
  return [...shape, table.shape[1] - TABLE_HEADER, lattice.shape[2], blankClass, Number(zeroInfinity), ...strides];
}

export function ctcKernels(runtime: Runtime): Kernels<GpuBuffer> {
  const run = (
    generate: Launch['generate'],
    threads: number,
    launch: Pick<Launch, 'inputs' | 'outputs' | 'parameters' | 'faults'>,
  ) => runtime.launch({ op: 'ctcLoss', family: generate, generate, groups: Math.ceil(threads / THREADS), ...launch });

  return {
    _ctc_loss([logProbs, targets, inputLengths, targetLengths], attrs, _outputs, training) {
      if (logProbs.dtype !== 'float32') return undefined;
      const [T, N, C] = logProbs.shape;
      const concatenated = targets.shape.length === 1;
      const given = targets.shape[targets.shape.length - 1];
      const longest = Math.min(attrs.maxTargetLength + 1, given);
      // Where the lengths are not known here, their total bounds the lattice far better than the longest could.
      const packed = concatenated && given < N * longest;
      const { inputLength, targetLength, totalLength, label } = attrs.faults;
      const table = blank('int32', [N, TABLE_HEADER + longest]);
      const strides = [
        ...(concatenated ? [0] : []),
        ...targets.strides,
        inputLengths.strides[0],
        targetLengths.strides[0],
      ];
      run(generateTable, N, {
        inputs: [targets, inputLengths, targetLengths],
        outputs: [table],
        faults: [inputLength, targetLength, totalLength, label],
        parameters: [T, N, C, longest, given, Number(concatenated), Number(packed), ...strides],
      });

      const [lines, states] = [training ? 2 * N : N, 2 * longest + 1];
      const lattice = blank('float32', [lines / N, T, N + 2 * (packed ? given : N * longest), 2]);
      const sizes = sizesOf(logProbs, { table, lattice }, attrs);
      const threads =
        runtime.isSoftware && lines >= 8 && states < MOST_TURNS
          ? 1
          : states > 2 * THREADS
            ? runtime.mostThreads
            : THREADS;
      const steps = Math.ceil(MOST_TURNS / (Math.ceil(states / threads) + 2));
      for (let done = 0; done < T; done += steps) {
        runtime.launch({
          op: 'ctcLoss',
          family: generateLattice,
          variant: threads,
          inputs: [logProbs, table],
          outputs: [lattice],
          parameters: [...sizes, lines, done, Math.min(done + steps, T)],
          groups: groupsFor(lines, threads),
          generate: (shader) => generateLattice(shader, threads),
        });
      }
      const losses = blank('float32', [N]);
      run(generateLosses, N, { inputs: [logProbs, table, lattice], outputs: [losses], parameters: sizes });
      const context: Context = { table, lattice, release: () => runtime.free(table, lattice) };
      return { outputs: [losses], context };
    },

    _ctc_loss_backward([grad, logProbs], attrs, [{ dtype, shape }]) {
      if (!attrs.context) return undefined;
      const { table, lattice } = attrs.context as Context;
      const output = zeros(runtime, dtype, shape);
      const parameters = [...sizesOf(logProbs, { table, lattice }, attrs), grad.strides[0]];
      run(generateGradient, shape[0] * shape[1], {
        inputs: [logProbs, table, lattice, grad],
        outputs: [output],
        parameters,
      });
      return { outputs: [output] };
    },
  };
}
