/** The columns of the benchmark. */
import type { BackendName } from './backend.js';
import { benchPath, buildPeers, findPython } from './setup.js';

/** A library, in one way of using it. */
export interface Engine {
  /** Its name on the command line and in JSON. */
  name: string;
  title: string;
  role: 'sconce' | 'native peer' | 'JS peer';
  /** Whether it only gives the result that the others must match. */
  untimed?: boolean;
  /** Installs what the engine needs, and returns the command that starts it. */
  setUp(backend: BackendName): string[];
}

function jsPeer(name: string, title: string): Engine {
  const setUp = (backend: BackendName) => {
    buildPeers();
    return [process.execPath, benchPath(`peers/dist/${name}.js`), backend];
  };
  return { name, title, role: 'JS peer', setUp };
}

function sconce(backend: BackendName): string[] {
  // Both sides of the comparison then run the same ATen.
  if (backend === 'libtorch') process.env.PYTHON = findPython();
  return [process.execPath, benchPath('dist/sconce.js'), backend];
}

/** The engines that a backend is compared on. The first that runs a workload gives the result that the others must match. */
export function enginesFor(backend: BackendName): Engine[] {
  const onGpu = backend === 'webgpu';
  const target = onGpu ? 'WebGPU' : 'wasm';
  return [
    {
      name: 'pytorch',
      title: onGpu ? 'PyTorch\nCPU' : 'PyTorch\neager',
      role: 'native peer',
      untimed: onGpu,
      setUp: () => [findPython(), benchPath('pytorch/engine.py')],
    },
    { name: 'sconce', title: 'Sconce\nin scope', role: 'sconce', setUp: (backend) => [...sconce(backend), '--scope'] },
    { name: 'sconce-unscoped', title: 'Sconce\nno scope', role: 'sconce', setUp: sconce },
    jsPeer('tfjs', `TF.js\n${target}`),
    jsPeer('jax-js', `jax-js\n${target}, jit`),
    ...(onGpu ? [] : [jsPeer('onnx', 'ONNX Runtime\nWeb')]),
  ];
}

/** Every engine. */
export const ENGINES = enginesFor('cpu');
