export * from './attention/scaled-dot-product.js';
