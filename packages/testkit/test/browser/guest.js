// The part of the browser tests that runs in Chromium: on the page, or in a worker if the address ends in `?worker`.
import * as torch from '@sconce/core';
import { listCases, startHarness } from '@sconce/testkit/suite';

const isPage = 'document' in globalThis;

/** What each worker of this thread's pool was started with, which holds the pool's counters. */
const sent = [];

function watchWorkers() {
  const { postMessage } = Worker.prototype;
  Worker.prototype.postMessage = function (data) {
    if (data.control) sent.push(data);
    postMessage.call(this, data);
  };
}

function actionsOn(factory) {
  let backend;
  let harness;
  let tables;
  return {
    async start() {
      watchWorkers();
      backend = await factory();
      harness = await startHarness(() => backend);
      tables = listCases();
      return { description: backend.description, isolated: crossOriginIsolated, isPage, workers: sent.length };
    },

    async runTable({ name, positions }) {
      const cases = tables.get(name);
      const result = { cases: cases.length, passed: 0, skipped: [], failures: [] };
      for (const given of positions.map((position) => cases[position])) {
        try {
          const { skipped } = await harness.run(given);
          if (skipped) result.skipped.push(skipped);
          else result.passed++;
        } catch (error) {
          result.failures.push(error.message);
        }
      }
      return result;
    },

    /** Multiplies large matrices `tries` times, or until a worker has done a part. Tells if the product is right. */
    async multiply(tries) {
      await torch.use(backend);
      const x = torch.ones([512, 512]);
      for (let left = tries - 1; ; left--) {
        const product = x.matmul(x);
        const helped = sent.some(({ control, at }) => Atomics.load(control, at.finished) > 0);
        if (helped || left === 0) return { helped, right: (await product.read()).data.every((value) => value === 512) };
        product.dispose();
      }
    },
  };
}

/** Answers each message on `port` with the result of the action that it names. */
function answer(port, actions) {
  port.onmessage = ({ data: [name, argument] }) =>
    actions[name](argument).then(
      (value) => port.postMessage({ value }),
      (error) => port.postMessage({ error: error.stack ?? String(error) }),
    );
}

/**
 * Gives the page a function `call(name, argument)`, for one call at a time. It goes by message even to the page itself,
 * since code that a debugger runs directly is exempt from a content security policy.
 */
export function serve(factory) {
  if (!isPage) return answer(globalThis, actionsOn(factory));
  const { port1, port2 } = new MessageChannel();
  answer(port2, actionsOn(factory));
  const target = location.search === '?worker' ? new Worker(import.meta.url, { type: 'module' }) : port1;
  globalThis.call = (...message) =>
    new Promise((resolve, reject) => {
      target.onmessage = ({ data }) => (data.error ? reject(new Error(data.error)) : resolve(data.value));
      target.onerror = ({ message }) => reject(new Error(`The worker failed: ${message}`));
      target.postMessage(message);
    });
}
