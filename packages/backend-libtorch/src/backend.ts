/** The backend contract on one ATen device. */
import { type Backend, elementSize, type Kernels } from '@sconce/core/backend';
import type { Aten } from './aten.js';
import type { TorchBuffer } from './buffer.js';
import { activationKernels } from './ops/activation.js';
import { adaptiveKernels } from './ops/adaptive.js';

import { attentionKernels } from './ops/attention.js';
import { convolutionKernels } from './ops/convolution.js';
import { ctcKernels } from './ops/ctc.js';
import { embeddingKernels } from './ops/embedding.js';
import { layerKernels } from './ops/layers.js';
import { lossKernels } from './ops/losses.js';
import { matmul, matmulKernels } from './ops/matmul.js';
import { normalizationKernels } from './ops/normalization.js';
import { optimKernels } from './ops/optim.js';
import { map } from './ops/pointwise.js';
import { poolingKernels } from './ops/pooling.js';
import { gather, reduce, scan, scatter, sort } from './ops/primitives.js';
import { recurrentKernels } from './ops/recurrent.js';
import { tensorKernels } from './ops/tensor.js';
import { visionKernels } from './ops/vision.js';

/** The members of a backend that need a started device. */
export type DeviceFunctions = Omit<Backend<TorchBuffer>, 'name' | 'dtypes' | 'start'>;

export function deviceFunctions(aten: Aten): DeviceFunctions {
  const fused = Object.entries({
    ...matmulKernels,
    ...layerKernels,
    ...lossKernels,
    ...ctcKernels,
    ...adaptiveKernels,
    ...activationKernels,

    ...attentionKernels,
    ...convolutionKernels,
    ...embeddingKernels,
    ...normalizationKernels,
    ...optimKernels,
    ...poolingKernels,
    ...recurrentKernels,
    ...tensorKernels,
    ...visionKernels,
  });
  return {
    allocate: (dtype, length) => aten.buffers.allocate(dtype, length * elementSize(dtype)),
    free: (buffer) => aten.buffers.free(buffer),
    write: (buffer, data) => aten.write(buffer, data),
    read: async (buffer, offset, length) => aten.read(buffer, offset, length),
    readSync: (buffer, offset, length) => aten.read(buffer, offset, length),
    map: aten.step(map),
    reduce: aten.step(reduce),
    matmul: aten.step(matmul),
    gather: aten.step(gather),
    scatter: aten.step(scatter),
    scan: aten.step(scan),
    sort: aten.step(sort),
    kernels: Object.fromEntries(
      fused.map(([name, kernel]) => [name, aten.step(kernel as () => never)]),
    ) as Kernels<TorchBuffer>,
  };
}
