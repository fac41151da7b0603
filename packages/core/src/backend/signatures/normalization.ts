export type NormalizationOps<T> = {};
