export type RecurrentOps<T> = {};
