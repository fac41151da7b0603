/** WebGPU for the peers, which look for it where a browser has it. */
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { benchPath } from '../../dist/setup.js';

/** Whether this engine is to run on WebGPU. Its first argument is the backend that it is compared with. */
export const onGpu = process.argv[2] === 'webgpu';

/** Sets `navigator.gpu` from the very copy of Dawn that Sconce runs on, and returns the name of its adapter. */
export async function installDawn(): Promise<string> {
  const dawn = createRequire(benchPath('../packages/backend-webgpu/package.json')).resolve('webgpu');
  const { create, globals } = await import(pathToFileURL(dawn).href);
  const gpu: GPU = create([]);
  Object.assign(globalThis, globals);
  // This also keeps `gpu` from being collected, which would abort the process.
  Object.defineProperty(globalThis, 'navigator', { value: { gpu, userAgent: 'Node.js' } });
  const adapter = await gpu.requestAdapter({ powerPreference: 'high-performance' });
  if (!adapter) throw new Error('WebGPU has no adapter');
  return adapter.info.device;
}
