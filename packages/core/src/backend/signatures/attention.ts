export type AttentionOps<T> = {};
