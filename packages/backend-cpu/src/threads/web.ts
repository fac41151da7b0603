import type { Host } from './host.js';

export const host: Host = {
  cores: globalThis.navigator?.hardwareConcurrency ?? 1,
  hasThreads: globalThis.crossOriginIsolated === true && 'WorkerGlobalScope' in globalThis && 'Worker' in globalThis,
  startsInBackground: false,
  async spawn(source, data) {
    const script = `onmessage = ({ data }) => { postMessage(0); (${source})(data); };`;
    const url = URL.createObjectURL(new Blob([script], { type: 'text/javascript' }));
    await new Promise((settle) => {
      const worker = new Worker(url);
      worker.onmessage = settle;
      worker.onerror = settle;
      worker.postMessage(data);
    });
    URL.revokeObjectURL(url);
  },
};
