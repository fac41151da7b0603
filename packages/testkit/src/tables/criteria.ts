/** The losses other than NLL, KL divergence and CTC, and the distances. */
import type { Row } from '../case/case.js';
import { crossEntropy } from './criteria/cross-entropy.js';
import { distances } from './criteria/distances.js';
import { elementwise } from './criteria/elementwise.js';
import { margins } from './criteria/margins.js';

export const criteria: Row[] = [...crossEntropy, ...elementwise, ...margins, ...distances];
