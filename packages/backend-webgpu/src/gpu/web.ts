/** WebGPU in a browser, or another runtime with `navigator.gpu`. */

export async function findGpu(): Promise<GPU | undefined> {
  return globalThis.navigator?.gpu;
}

/** What to do about a missing adapter. */
export const ADVICE =
  'Install a browser that has WebGPU, and open the page over HTTPS or on localhost. Or use @sconce/backend-cpu';
