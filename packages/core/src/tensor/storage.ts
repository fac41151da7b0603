import type { Device } from '../backend/registry.js';

let count = 0;

/** How many storages have been made, which is the `serial` of the next. */
export function storageCount(): number {
  return count;
}

/**
 * A backend's buffer, shared by a tensor, its views and the values saved for backward.
 *
 * Note [Counting is a fast path]: the count falls only when a tensor is freed on purpose. A tensor that the user just
 * drops keeps its count, and the backend reclaims the buffer once the garbage collector has taken its last owner.
 */
export class Storage {
  /** How many tensors point here. */
  owners = 0;
  /** Rises on every in-place write, so that backward can tell when a saved value has changed. */
  version = 0;
  /** Tells what a piece of code made from what it found. */
  readonly serial = count++;
  readonly device: Device;
  readonly buffer: unknown;
  /** The number of elements in the buffer. */
  readonly length: number;

  constructor(device: Device, buffer: unknown, length: number) {
    this.device = device;
    this.buffer = buffer;
    this.length = length;
  }

  release(): void {
    if (--this.owners === 0) this.device.backend.free(this.buffer);
  }
}
