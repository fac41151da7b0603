/** The columns of the benchmark. */
import type { BackendName } from './backend.js';
import { benchPath, buildPeers, findPython } from './setup.js';

/** A library, in one way of using it. */
export interface Engine {
  /** Its name on the command line and in JSON. */
  name: string;
  title: string;
  role: 'sconce' | 'native peer' | 'JS peer';
  /** Installs what the engine needs, and returns the command that starts it. */
  setUp(backend: BackendName): string[];
}

function jsPeer(name: string, title: string): Engine {
  const setUp = () => {
    buildPeers();
    return [process.execPath, benchPath(`peers/dist/${name}.js`)];
  };
  return { name, title, role: 'JS peer', setUp };
}

function sconce(backend: BackendName): string[] {
  // Both sides of the comparison then run the same ATen.
  if (backend === 'libtorch') process.env.PYTHON = findPython();
  return [process.execPath, benchPath('dist/sconce.js'), backend];
}

/** Every engine. The first that runs a workload gives the result that the others must match. */
export const ENGINES: Engine[] = [
  {
    name: 'pytorch',
    title: 'PyTorch\neager',
    role: 'native peer',
    setUp: () => [findPython(), benchPath('pytorch/engine.py')],
  },
  { name: 'sconce', title: 'Sconce\nin scope', role: 'sconce', setUp: (backend) => [...sconce(backend), '--scope'] },
  { name: 'sconce-unscoped', title: 'Sconce\nno scope', role: 'sconce', setUp: sconce },
  jsPeer('tfjs', 'TF.js\nwasm'),
  jsPeer('jax-js', 'jax-js\nwasm, jit'),
  jsPeer('onnx', 'ONNX Runtime\nWeb'),
];
