import { checkBoolean, checkOptions } from '../arguments.js';
import { type Device, findDevice } from '../backend/registry.js';
import { checkDType, type DType, isDType } from '../tensor/dtype.js';
import { Tensor } from '../tensor/tensor.js';

/** Where `to` sends a tensor or module: a dtype, a device name, a tensor to be like, or an object. */
export type Destination = DType | (string & {}) | Tensor | { dtype?: DType; device?: string; copy?: boolean };

/** What a {@link Destination} asks for. What it leaves open is undefined. */
export function resolveDestination(
  caller: string,
  destination: Destination,
): { dtype?: DType; device?: Device; copy?: boolean } {
  if (destination instanceof Tensor) return { dtype: destination.dtype, device: destination.storage.device };
  if (isDType(destination)) return { dtype: destination };
  if (typeof destination === 'string') {
    // A near miss such as 'float' or 'long' is a wrong dtype, not a missing device.
    if (/^(b?float|u?int|double|half|long|short|bool|complex)/.test(destination)) checkDType(caller, destination);
    return { device: findDevice(caller, destination) };
  }
  const { dtype, device, copy = false } = checkOptions(caller, destination ?? null, ['dtype', 'device', 'copy']);
  return {
    dtype: dtype === undefined ? undefined : checkDType(caller, dtype),
    device: device === undefined ? undefined : findDevice(caller, device),
    copy: checkBoolean(caller, 'copy', copy),
  };
}
