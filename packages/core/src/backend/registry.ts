/** The registered backends, and the default among them. */
import { describe } from '../arguments.js';
import { DeviceError, DTypeError } from '../errors.js';
import type { DType } from '../tensor/dtype.js';
import type { Backend, Step, View } from './contract.js';
import type { FusedName, KernelResult, Spec } from './kernels.js';

type AnyKernel = (
  inputs: readonly (View<unknown> | undefined)[],
  attrs: unknown,
  outputs: readonly Spec[],
  training: boolean,
) => KernelResult<unknown> | undefined;

const REQUIRED = [
  'allocate',
  'free',
  'write',
  'read',
  'map',
  'reduce',
  'matmul',
  'gather',
  'scatter',
  'scan',
  'sort',
] as const;
const REQUIRED_DTYPES: readonly DType[] = ['float32', 'int32', 'int64', 'bool'];

/** A started backend. */
export class Device {
  readonly name: string;
  readonly backend: Backend;
  private readonly dtypes: ReadonlySet<DType>;
  /** By op id. Null where the backend has none. */
  private readonly kernels: (AnyKernel | null | undefined)[] = [];

  constructor(backend: Backend) {
    this.name = backend.name;
    this.backend = backend;
    this.dtypes = new Set(backend.dtypes);
  }

  checkDType(caller: string, dtype: DType): void {
    if (dtype === 'float32' || this.dtypes.has(dtype)) return;
    throw new DTypeError(`${caller}: device '${this.name}' has no ${dtype}. It has ${this.backend.dtypes.join(', ')}`);
  }

  /** The backend's own kernel for an op, looked up by name only once. */
  kernel(id: number, name: string): AnyKernel | null {
    let kernel = this.kernels[id];
    if (kernel === undefined) {
      kernel = (this.backend.kernels?.[name as FusedName] as AnyKernel | undefined) ?? null;
      this.kernels[id] = kernel;
    }
    return kernel;
  }

  /** Runs one primitive. Every step of every op passes through here. */
  submit(step: Step<unknown>): void {
    const { backend } = this;
    if (backend.runPlan) backend.runPlan([step]);
    else if (step.kind === 'map') backend.map(step);
    else backend[step.kind](step as never);
  }
}

const started = new WeakMap<Backend, Promise<Device>>();
const devices = new Map<string, Device>();
let defaultDevice: Device | undefined;

async function start(caller: string, backend: Backend): Promise<Device> {
  const missing = REQUIRED.filter((name) => typeof backend[name] !== 'function');
  if (missing.length > 0) throw new DeviceError(`${caller}: backend '${backend.name}' lacks ${missing.join(', ')}`);
  await backend.start?.();
  const absent = REQUIRED_DTYPES.filter((dtype) => !backend.dtypes?.includes(dtype));
  if (absent.length > 0)
    throw new DeviceError(`${caller}: backend '${backend.name}' must support ${absent.join(', ')}`);
  return new Device(backend);
}

async function register(caller: string, backend: Backend): Promise<Device> {
  if (typeof backend !== 'object' || typeof backend?.name !== 'string') {
    throw new DeviceError(`${caller}: expected a backend, as in torch.${caller}(cpu()), got ${describe(backend)}`);
  }
  const starting = started.get(backend) ?? start(caller, backend);
  started.set(backend, starting);
  starting.catch(() => started.delete(backend));
  const device = await starting;
  devices.set(device.name, device);
  if (defaultDevice?.name === device.name) defaultDevice = device;
  return device;
}

/**
 * Starts a backend and makes it available under its name, in place of any earlier one with that name. Rejects if the
 * backend cannot start.
 */
export async function registerBackend(backend: Backend): Promise<void> {
  await register('registerBackend', backend);
}

/** Registers a backend and makes it the device of new tensors. */
export async function use(backend: Backend): Promise<void> {
  defaultDevice = await register('use', backend);
}

/** The device called `name`, or the default one. */
export function findDevice(caller: string, name?: string): Device {
  const device = name === undefined ? defaultDevice : devices.get(name);
  if (device) return device;
  const registered =
    devices.size > 0 ? `The registered devices are ${[...devices.keys()].map(describe).join(', ')}. ` : '';
  throw new DeviceError(
    name === undefined
      ? `${caller}: no backend is in use. ${registered}Install one, such as @sconce/backend-cpu, and call \`await torch.use(cpu())\` first`
      : `${caller}: there is no device ${describe(name)}. ${registered}Add one with \`await torch.registerBackend(backend)\``,
  );
}

/** Whether new tensors go to `device`. */
export function isDefaultDevice(device: Device): boolean {
  return device === defaultDevice;
}

/** The name of the device that new tensors go to. Throws if no backend is in use. */
export function getDefaultDevice(): string {
  return findDevice('getDefaultDevice').name;
}
