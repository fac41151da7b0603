/** The functions of the native addon. Each checks its arguments, and throws a plain Error with LibTorch's message. */
export interface Addon {
  /** Starts a device, such as `'cuda:0'`, and returns its number. */
  findDevice(name: string): number;
  /** Looks up an operator by its qualified name and overload. `arity` counts its arguments, outputs included. */
  findOperator(name: string, overload: string): { readonly id: number; readonly arity: number };
  /** Whether LibTorch has oneDNN. */
  hasOneDnn(): boolean;
  /** Whether LibTorch has oneDNN, and the processor AVX-512. */
  hasAvx512OneDnn(): boolean;
  /** Sets the number of threads if it is given, and returns it. */
  threads(count?: number): number;
  /** The number of a new, empty slot for a storage. It closes when `owner` is garbage-collected. */
  openSlot(owner: object): number;
  /** Frees a slot's storage. The slot stays open. */
  clearSlot(slot: number): void;
  /** Copies `bytes` to the start of a slot's storage, which is made on `device` if the slot is empty. */
  write(device: number, slot: number, bytes: Uint8Array): void;
  /** Fills `bytes` from a slot's storage. */
  read(slot: number, byteOffset: number, bytes: Uint8Array): void;
  /**
   * Calls an operator. The first `length` words are its arguments and then a slot for each result to keep. It overwrites
   * them with each kept result's dtype, rank, and the size and stride of each dim. An undefined result has rank 0, and its
   * slot stays empty. `training` turns on ATen's grad mode, where some kernels keep more for backward. Nothing is recorded.
   * `alone` keeps the kernel on the calling thread.
   */
  call(
    device: number,
    operator: number,
    words: Float64Array,
    length: number,
    training?: boolean,
    alone?: boolean,
  ): void;
  /** Collects garbage, and returns cached memory to the system. */
  collect(): void;
}
