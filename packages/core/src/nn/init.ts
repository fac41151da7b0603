/** `nn.init`: fills a tensor in place, unseen by autograd, and returns it. */
export * from './init/fill.js';
export * from './init/scaled.js';
export * from './init/structured.js';
export * from './init/truncated.js';
