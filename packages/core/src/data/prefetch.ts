/** Reading ahead of a consumer, while letting the event loop turn. */

/** What Node, and else browsers, offer for a macrotask that is not delayed as a timer is. */
interface Host {
  setImmediate?(callback: () => void): void;
  MessageChannel: new () => { port1: { onmessage(): void; close(): void }; port2: { postMessage(data: 0): void } };
}

/** Resolves in a later macrotask. Finalizers, timers, I/O and painting cannot run between microtasks. */
function macrotask(): Promise<void> {
  const host = globalThis as unknown as Host;
  return new Promise((resolve) => {
    if (host.setImmediate) return host.setImmediate(resolve);
    const { port1, port2 } = new host.MessageChannel();
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
    port2.postMessage(0);
  });
}

/** One pass over some batches. */
export interface Pass<B> {
  /** Starts on the next batch. It is called again before that has arrived, and past the end. */
  next(): Promise<IteratorResult<B>>;
  /** Ends the pass, early or not. */
  close(): unknown;
}

/** The batches of a pass in order, with `depth` more under way. `discard` gets those that are never delivered. */
export async function* prefetch<B>(
  start: () => Pass<B>,
  depth: number,
  discard: (batch: B) => void,
): AsyncGenerator<B, void> {
  const pass = start();
  const pending: Promise<IteratorResult<B>>[] = [];
  const ignore = () => {};
  try {
    for (;;) {
      while (pending.length <= depth) {
        const arrival = pass.next();
        // An error is thrown in its batch's turn, and must not count as unhandled until then.
        arrival.catch(ignore);
        pending.push(arrival);
      }
      await macrotask();
      const result = await (pending.shift() as Promise<IteratorResult<B>>);
      if (result.done) return;
      yield result.value;
    }
  } finally {
    for (const arrival of pending) arrival.then((result) => result.done || discard(result.value), ignore);
    await pass.close();
  }
}
