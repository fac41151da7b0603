/** `torch.data`: datasets, the orders to visit them in, and a loader that makes batches. */
export { type Collated, defaultCollate } from './collate.js';
export {
  ConcatDataset,
  Dataset,
  type Indexed,
  IterableDataset,
  randomSplit,
  Subset,
  TensorDataset,
} from './datasets.js';
export { DataLoader, type DataLoaderOptions } from './loader.js';
export * from './samplers.js';
