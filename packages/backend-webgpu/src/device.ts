/** Gets a device with all that its adapter can do. */
import { DeviceError } from '@sconce/core/backend';
import { ADVICE, findGpu } from '#gpu';

const LIMITS = [
  'maxBufferSize',
  'maxStorageBufferBindingSize',
  'maxStorageBuffersPerShaderStage',
  'maxComputeInvocationsPerWorkgroup',
  'maxComputeWorkgroupSizeX',
  'maxComputeWorkgroupsPerDimension',
] as const;

export async function requestDevice(): Promise<GPUDevice> {
  let adapter: GPUAdapter | null | undefined;
  try {
    adapter = await (await findGpu())?.requestAdapter({ powerPreference: 'high-performance' });
  } catch (cause) {
    throw new DeviceError(`webgpu: WebGPU does not start: ${(cause as Error).message}. ${ADVICE}`, { cause });
  }
  if (!adapter) throw new DeviceError(`webgpu: there is no WebGPU adapter. ${ADVICE}`);
  const { limits, features } = adapter;
  return adapter.requestDevice({
    requiredFeatures: features.has('subgroups') ? ['subgroups'] : [],
    requiredLimits: Object.fromEntries(LIMITS.map((name) => [name, limits[name]])),
  });
}

/** The adapter's name, and whether it is a CPU. */
export function identify({ adapterInfo: info }: GPUDevice): { name: string; isSoftware: boolean } {
  const name =
    info?.device || info?.description || [info?.vendor, info?.architecture].join(' ').trim() || 'an unnamed adapter';
  return {
    name,
    isSoftware: info?.isFallbackAdapter || /llvmpipe|swiftshader|software/i.test(`${name} ${info?.architecture}`),
  };
}
