/** What the pool needs from a JS runtime. The package's `#host` import picks `node.ts` or `web.ts`. */
export interface Host {
  /** How many threads can run at once. */
  readonly cores: number;
  /** Whether workers can share memory with this thread, and it can wait for them. */
  readonly hasThreads: boolean;
  /** Whether a worker starts even while its parent is busy, so that it can be started on first use. */
  readonly startsInBackground: boolean;
  /**
   * Starts a worker that calls the function written in `source` with `data`, and does not keep the process alive.
   * Resolves once it runs, or has failed to.
   */
  spawn(source: string, data: unknown): Promise<void>;
}
