import type { Row } from '../case/case.js';

export const tensorOps: Row[] = [];
