export type OptimOps<T> = {};
