export * from './loss/probability.js';
