import type { Mapping } from './mapping.js';
export const activationKernels = {};

export const activationMappings: Record<string, Mapping> = {};
