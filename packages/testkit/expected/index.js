// Written by generator/generate.py from PyTorch 2.13.0.
import storage from './storage.js';
import unary from './unary.js';
import binary from './binary.js';
import views from './views.js';
import reductions from './reductions.js';
import matmul from './matmul.js';
import indexing from './indexing.js';
import random from './random.js';
import layers from './layers.js';
import losses from './losses.js';
import ctc from './ctc.js';
import adaptive from './adaptive.js';
import behaviour from './behaviour.js';
import optimizers from './optimizers.js';

export const files = [storage, unary, binary, views, reductions, matmul, indexing, random, layers, losses, ctc, adaptive, behaviour, optimizers];
