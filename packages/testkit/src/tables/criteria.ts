import type { Row } from '../case/case.js';
import { crossEntropy } from './criteria/cross-entropy.js';

export const criteria: Row[] = [...crossEntropy];
