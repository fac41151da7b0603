import { type Backend, DTYPES } from '@sconce/core/backend';
import { sort } from './js/primitives.js';
import { adaptiveKernels } from './kernels/adaptive.js';
import { attentionKernels } from './kernels/attention/index.js';
import { convolutionKernels } from './kernels/convolution/index.js';
import { ctcKernels } from './kernels/ctc.js';
import { embeddingKernels } from './kernels/embedding.js';
import { onHost } from './kernels/host.js';
import { gather, scatter } from './kernels/indexed.js';
import { lossKernels } from './kernels/losses.js';
import { map } from './kernels/map.js';
import { matmul, matmulKernels } from './kernels/matmul.js';
import { normalizationKernels } from './kernels/normalization.js';
import { poolingKernels } from './kernels/pooling.js';

import { reduce } from './kernels/reduce.js';
import { argReduce, scan } from './kernels/sequential.js';
import { softmaxKernels } from './kernels/softmax.js';
import { visionKernels } from './kernels/vision.js';
import { CpuBuffer } from './memory/arena.js';
import type { Runtime } from './runtime.js';

/** The backend on generated WebAssembly. */
export function simdBackend(name: string, runtime: Runtime): Backend<CpuBuffer> {
  const { arena } = runtime;
  return {
    name,
    dtypes: DTYPES,
    allocate: (dtype, length) => new CpuBuffer(dtype, length),
    free: (buffer) => arena.free(buffer),
    write: (buffer, data) => arena.write(buffer, data),
    read: async (buffer, offset, length) => arena.read(buffer, offset, length),
    readSync: (buffer, offset, length) => arena.read(buffer, offset, length),

    map: ({ program, inputs, outputs, scalars }) => map(runtime, program, inputs.concat(outputs), scalars),
    reduce(step) {
      const { op } = step;
      if (op === 'argmax' || op === 'argmin') argReduce(runtime, op, step);
      else reduce(runtime, { op }, [step.input], step.output);
    },
    matmul: ({ a, b, output }) => matmul(runtime, a, b, output),
    gather: (step) => gather(runtime, step),
    scatter: (step) => scatter(runtime, step),
    scan: (step) => scan(runtime, step),
    sort(step) {
      arena.hold([step.input, step.indices]);
      sort({ ...step, input: onHost(runtime, step.input), indices: onHost(runtime, step.indices) });
    },

    kernels: {
      ...matmulKernels(runtime),
      ...softmaxKernels(runtime),
      ...lossKernels(runtime),
      ...ctcKernels(runtime),
      ...adaptiveKernels(runtime),
      ...attentionKernels(runtime),
      ...convolutionKernels(runtime),
      ...embeddingKernels(runtime),
      ...normalizationKernels(runtime),
      ...poolingKernels(runtime),

      ...visionKernels(runtime),
    },
  };
}
