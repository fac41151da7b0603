import type { Row } from '../case/case.js';
import { activations } from './activations.js';
import { adaptive } from './adaptive.js';
import { attention } from './attention.js';
import { autocast } from './autocast.js';
import { autograd } from './autograd.js';
import { behaviour } from './behaviour.js';
import { binary } from './binary.js';
import { convolution } from './convolution.js';
import { criteria } from './criteria.js';
import { ctc } from './ctc.js';
import { dropout } from './dropout.js';
import { embedding } from './embedding.js';
import { indexing } from './indexing.js';
import { init } from './init.js';
import { layers } from './layers.js';
import { losses } from './losses.js';
import { matmul } from './matmul.js';
import { normalization } from './normalization.js';
import { optimizers } from './optimizers.js';
import { padding } from './padding.js';
import { pooling } from './pooling.js';
import { random } from './random.js';
import { recurrent } from './recurrent.js';
import { reductions } from './reductions.js';
import { schedulers } from './schedulers.js';
import { storage } from './storage.js';
import { tensorOps } from './tensor-ops.js';
import { transformer } from './transformer.js';
import { unary } from './unary.js';
import { views } from './views.js';
import { vision } from './vision.js';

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
  tensorOps,
  autograd,
  layers,
  activations,
  dropout,
  init,
  convolution,
  padding,
  vision,
  pooling,
  normalization,
  embedding,
  losses,
  criteria,
  recurrent,
  attention,
  transformer,
  ctc,
  adaptive,
  behaviour,
  autocast,
  optimizers,
  schedulers,
};
