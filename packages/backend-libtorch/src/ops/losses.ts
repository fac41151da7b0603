/** The losses, but for CTC. */
import type { AtenKernels } from './kernel.js';
import { elementKernels } from './losses/elementwise.js';
import { marginKernels } from './losses/margin.js';
import { probabilityKernels } from './losses/probability.js';

export const lossKernels: AtenKernels = { ...probabilityKernels, ...elementKernels, ...marginKernels };
