import type { Row } from '../case/case.js';

export const recurrent: Row[] = [];
