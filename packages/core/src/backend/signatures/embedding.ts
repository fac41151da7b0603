export type EmbeddingOps<T> = {};
