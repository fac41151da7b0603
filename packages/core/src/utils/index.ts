/** `torch.utils`. */
export { checkpoint, checkpointSequential } from './checkpoint.js';
