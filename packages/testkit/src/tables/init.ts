import type { Row } from '../case/case.js';

export const init: Row[] = [];
