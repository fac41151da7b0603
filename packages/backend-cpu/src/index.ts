import type { Backend } from '@sconce/core/backend';
import { plainBackend } from './js/backend.js';

export function cpu(options: { threads?: number; wasm?: boolean; name?: string } = {}): Backend {
  return plainBackend(options.name ?? 'cpu') as Backend;
}
