/** The tensor ops that are written with the IR's operators or with other ops. */
import { arranging } from './tensor-ops/arranging.js';
import { functions } from './tensor-ops/functions.js';
import { products } from './tensor-ops/products.js';
import { sampling } from './tensor-ops/sampling.js';
import { selecting } from './tensor-ops/selecting.js';
import { summaries } from './tensor-ops/summaries.js';

export const tensorOps = [...functions, ...arranging, ...products, ...summaries, ...selecting, ...sampling];
