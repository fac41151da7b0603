/** The backend that Sconce is timed on. */
import { cpu } from '@sconce/backend-cpu';
import * as torch from '@sconce/core';

/** Makes the backend the default device, and returns its description. */
export async function useBackend(threads: number): Promise<string> {
  const backend = cpu({ threads });
  await torch.use(backend);
  return backend.description;
}
