export * from './norm/batch.js';
export * from './norm/layer.js';
export * from './norm/response.js';
