import type { Row } from '../case/case.js';
import { adaptive } from './adaptive.js';
import { behaviour } from './behaviour.js';
import { binary } from './binary.js';
import { ctc } from './ctc.js';
import { indexing } from './indexing.js';
import { layers } from './layers.js';
import { losses } from './losses.js';
import { matmul } from './matmul.js';
import { optimizers } from './optimizers.js';
import { random } from './random.js';
import { reductions } from './reductions.js';
import { storage } from './storage.js';
import { unary } from './unary.js';
import { views } from './views.js';

/** Every table. Those that test primitives come first, since other failures follow from theirs. */
export const TABLES: Readonly<Record<string, readonly Row[]>> = {
  storage,
  unary,
  binary,
  views,
  reductions,
  matmul,
  indexing,
  random,
  layers,
  losses,
  ctc,
  adaptive,
  behaviour,
  optimizers,
};
