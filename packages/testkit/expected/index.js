// Written by generator/generate.py from PyTorch 2.13.0.
import storage from './storage.js';
import unary from './unary.js';
import binary from './binary.js';
import views from './views.js';
import reductions from './reductions.js';
import matmul from './matmul.js';
import indexing from './indexing.js';
import random from './random.js';

export const files = [storage, unary, binary, views, reductions, matmul, indexing, random];
