import type { Kernels } from '@sconce/core/backend';
import type { CpuBuffer } from '../memory/arena.js';
import type { Runtime } from '../runtime.js';
import { gridKernels } from './vision/grid.js';
import { padKernels } from './vision/pad.js';
import { upsampleKernels } from './vision/upsample.js';

export const visionKernels = (runtime: Runtime): Kernels<CpuBuffer> => ({
  ...padKernels(runtime),
  ...upsampleKernels(runtime),
  ...gridKernels(runtime),
});
