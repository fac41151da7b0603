/** Prints the description of Sconce's WebGPU backend, or why it does not start. */
import { useBackend } from './backend.js';

try {
  console.log((await useBackend('webgpu', 1)).version);
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
