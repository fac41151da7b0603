/** WebGPU in Node, through Dawn. The package's `#gpu` import picks this file or `web.ts`. */

/** Dawn aborts the process if the object that it made is collected. */
let instance: GPU | undefined;

export async function findGpu(): Promise<GPU | undefined> {
  instance ??= (await import('webgpu')).create([]);
  return instance;
}

/** What to do about a missing adapter. */
export const ADVICE =
  "Install your GPU's driver, on Linux with the Vulkan loader (`sudo apt install libvulkan1`). With no GPU, install " +
  "Mesa's lavapipe (conda-forge's mesa-lavapipe) and set VK_DRIVER_FILES to its JSON file, or use @sconce/backend-cpu";
