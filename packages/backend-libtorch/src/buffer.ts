/** The backend's handle on a storage. */
import { DeviceError, type DType, FreedError, relayout, type View } from '@sconce/core/backend';
import type { Addon } from './addon.js';

/** A tensor of this backend. */
export type TorchView = View<TorchBuffer>;

/** The owner of one of the addon's slots. Only its buffer refers to it, so the slot closes when that is collected. */
class Slot {
  readonly id: number;

  constructor(addon: Addon) {
    this.id = addon.openSlot(this);
  }
}

/** A finalizer costs as much as a small op, so the slots of freed buffers are used again. */
const MOST_SPARE_SLOTS = 4096;

/** The buffers of one device. */
export class Buffers {
  private readonly addon: Addon;
  private readonly spare: Slot[] = [];

  constructor(addon: Addon) {
    this.addon = addon;
  }

  /** A buffer whose storage is made on its first use. */
  allocate(dtype: DType, bytes: number): TorchBuffer {
    return new TorchBuffer(this, this.spare.pop() ?? new Slot(this.addon), dtype, bytes);
  }

  free(buffer: TorchBuffer): void {
    this.addon.clearSlot(this.slotOf(buffer));
    if (this.spare.length < MOST_SPARE_SLOTS) this.spare.push(buffer.slot as Slot);
    buffer.slot = undefined;
  }

  /** The slot of a live buffer of this device. */
  slotOf(buffer: TorchBuffer): number {
    if (buffer?.owner !== this) throw new DeviceError('libtorch: the buffer belongs to another backend');
    if (!buffer.slot) throw new FreedError('libtorch: the buffer was freed');
    return buffer.slot.id;
  }
}

export class TorchBuffer {
  readonly owner: Buffers;
  /** An operator that makes the storage also decides the dtype. */
  dtype: DType;
  /** The size to make the storage, if it is first used empty. */
  readonly bytes: number;
  slot: Slot | undefined;

  constructor(owner: Buffers, slot: Slot, dtype: DType, bytes: number) {
    this.owner = owner;
    this.dtype = dtype;
    this.bytes = bytes;
    this.slot = slot;
  }
}

/** The view with each repeated dim cut to size 1. */
export function distinct(view: TorchView): TorchView {
  if (!view.strides.includes(0)) return view;
  return relayout(
    view,
    view.shape.map((size, d) => (view.strides[d] === 0 ? 1 : size)),
    view.strides,
  );
}
