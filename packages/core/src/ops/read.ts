/** Brings elements to the host. */
import { withGradMode } from '../autograd/mode.js';
import { DeviceError } from '../errors.js';
import { arrayClass, type StorageArray } from '../tensor/dtype.js';
import { checkSingle, HostTensor, type NestedNumbers } from '../tensor/host.js';
import { temporaries } from '../tensor/scope.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';

function withPacked<T>(input: Tensor, fn: (buffer: unknown, offset: number, length: number) => T): T {
  if (input.isContiguous()) return fn(input.buffer, input.offset, input.numel());
  return withGradMode(false, () => temporaries(() => withPacked(input.clone(), fn)));
}

/** Whether the tensor's device can read synchronously. */
export function canReadSync(input: Tensor): boolean {
  return input.storage.device.backend.readSync !== undefined;
}

/** The stored elements in row-major order, as they are at the call. */
export async function readElements(caller: string, input: Tensor): Promise<StorageArray> {
  const { backend } = checkTensor(caller, 'the tensor', input).storage.device;
  if (input.numel() === 0) return new (arrayClass(input.dtype))(0);
  return withPacked(input, (buffer, offset, length) => backend.read(buffer, offset, length));
}

/** The stored elements in row-major order. Where the device cannot read at once, the error names the async `twin`. */
export function readElementsSync(caller: string, input: Tensor, twin: string): StorageArray {
  const { backend } = checkTensor(caller, 'the tensor', input).storage.device;
  if (!backend.readSync)
    throw new DeviceError(`${caller}: device '${backend.name}' cannot be read synchronously. Use await ${twin}`);
  if (input.numel() === 0) return new (arrayClass(input.dtype))(0);
  return withPacked(input, backend.readSync.bind(backend));
}

/** A host copy, for devices that can read at once. Elsewhere the error names the async `twin`. */
export function readSync(caller: string, input: Tensor, twin = 'read()'): HostTensor {
  return new HostTensor(readElementsSync(caller, input, twin), input.shape, input.dtype);
}

/** A copy on the host of the elements as they are at the call. It works on every backend. */
export async function read(input: Tensor): Promise<HostTensor> {
  const { shape, dtype } = checkTensor('read', 'the tensor', input);
  return new HostTensor(await readElements('read', input), shape, dtype);
}

/** The only element, as a number. It needs a device that can read synchronously; elsewhere use `read()`. */
export function item(input: Tensor): number {
  checkSingle(input.shape);
  return readSync('item', input).item();
}

/** The elements as nested arrays of numbers. It needs a device that can read synchronously; elsewhere use `read()`. */
export function tolist(input: Tensor): NestedNumbers {
  return readSync('tolist', input).tolist();
}
