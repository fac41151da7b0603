/**
 * Batches commands, submits them, and turns whatever goes wrong into the outcomes of their ops.
 *
 * Every call to the device is made in `flush`, inside error scopes. A batch goes out when it is full, or else as soon as
 * the running JS yields.
 */
import { DeviceError, type IndexFault, OutOfMemoryError } from '@sconce/core/backend';
import { Block, type Memory, sizeClass, TENSOR_USAGE, USAGE } from './memory.js';
import { Outcome } from './outcome.js';
import { PARAMETER_BYTES, type Pipeline, Pipelines } from './pipelines.js';

interface Dispatch {
  readonly pipeline: Pipeline;
  readonly blocks: readonly Block[];
  readonly parameters: number;
  readonly groups: number;
}

interface Copy {
  readonly from: Block;
  readonly start: number;
  readonly to: Block;
  readonly at: number;
  readonly bytes: number;
}

/** Makes a value from the bytes that start `at` bytes into `words`, which it must not keep. */
type Decoder<T> = (words: ArrayBuffer, at: number) => T;

/** A staging block, and the reads that share it. */
interface Readback {
  readonly staging: Block;
  used: number;
  readonly readers: { take(words: ArrayBuffer): void; reject(error: unknown): void }[];
}

class Batch {
  readonly commands: (Dispatch | Copy)[] = [];
  /** They happen before the commands. */
  readonly writes: { block: Block; data: ArrayBuffer }[] = [];
  readonly outcomes: Outcome[] = [];
  /** The outcomes that have a fault record, in its order. */
  readonly checked: Outcome[] = [];
  readonly made: Block[] = [];
  readonly readbacks: Readback[] = [];
  parameterBytes = 0;
  writtenBytes = 0;
  /** Resolves when the batch is submitted. */
  readonly submitted: Promise<void>;
  markSubmitted = (): void => {};

  constructor() {
    this.submitted = new Promise((resolve) => {
      this.markSubmitted = resolve;
    });
  }
}

const BATCH_OPS = 256;
const BATCH_PARAMETER_BYTES = 2 ** 18;
const BATCH_WRITTEN_BYTES = 2 ** 24;
/** Outcomes settle only between tasks. */
const MOST_UNSETTLED = 2 ** 20;
/** Mapping costs the same for any small size, so the small reads of a batch share a block. */
const LEAST_STAGING_BYTES = 2 ** 14;
const MOST_SPARE_STAGING_BYTES = 2 ** 26;
/** A fault record is its kind plus 1 under a bit that claims it, the position, and the two words of the value. */
const RECORD_BYTES = 16;
const SCOPES = ['validation', 'out-of-memory', 'internal'] as const;

/** A block that can be mapped for reading. */
class Staging extends Block {}

export class Queue {
  readonly counts = { dispatches: 0, submits: 0, readbacks: 0 };
  readonly pipelines: Pipelines;
  /** Where kernels report bad values. */
  readonly records = new Block(BATCH_OPS * RECORD_BYTES);
  /** The number of the batch being recorded. */
  number = 0;
  private readonly device: GPUDevice;
  private readonly memory: Memory;
  private readonly parameters = new Uint32Array((BATCH_PARAMETER_BYTES + PARAMETER_BYTES) / 4);
  private readonly parameterBuffer: GPUBuffer;
  private spareStaging: Staging[] = [];
  private batch: Batch | undefined;
  private settled: Promise<void> = Promise.resolve();
  private unsettled = 0;
  private uploading = 0;
  private lost: string | undefined;

  constructor(device: GPUDevice, memory: Memory) {
    this.device = device;
    this.memory = memory;
    this.parameterBuffer = device.createBuffer({
      size: this.parameters.byteLength,
      usage: USAGE.uniform | USAGE.copyTarget,
    });
    this.pipelines = new Pipelines(device, this.parameterBuffer);
    device.lost.then(({ message }) => {
      this.lost = `the device was lost: ${message}`;
    });
  }

  private open(): Batch {
    if (this.batch) return this.batch;
    this.batch = new Batch();
    queueMicrotask(() => this.flush());
    return this.batch;
  }

  /** Starts an op. Its commands follow, and all go in one batch. */
  begin(op: string, isRead = false): Outcome {
    const full = this.batch;
    if (
      full &&
      (full.outcomes.length >= BATCH_OPS ||
        full.parameterBytes > BATCH_PARAMETER_BYTES ||
        full.writtenBytes > BATCH_WRITTEN_BYTES)
    ) {
      this.flush();
    }
    if ((this.unsettled >= MOST_UNSETTLED || this.uploading > this.memory.limit) && !isRead) {
      throw new OutOfMemoryError(
        `webgpu: ${op}: too many ops or uploads are queued with no wait. Await a read() now and then`,
      );
    }
    this.unsettled++;
    const outcome = new Outcome(op);
    this.open().outcomes.push(outcome);
    return outcome;
  }

  /** Gives the op that was just begun a record for its `faults`, and returns the record's number. */
  check(outcome: Outcome, faults: readonly IndexFault[]): number {
    outcome.faults = faults;
    return this.open().checked.push(outcome) - 1;
  }

  /** The batch must not have used `block` yet. */
  write(block: Block, data: ArrayBuffer): void {
    const batch = this.open();
    block.usedIn = this.number;
    batch.writes.push({ block, data });
    batch.writtenBytes += data.byteLength;
    this.uploading += data.byteLength;
  }

  dispatch(pipeline: Pipeline, blocks: readonly Block[], words: readonly number[], groups: number): void {
    const batch = this.open();
    for (const block of blocks) block.usedIn = this.number;
    this.parameters.set(words, batch.parameterBytes / 4);
    batch.commands.push({ pipeline, blocks, parameters: batch.parameterBytes, groups });
    batch.parameterBytes += Math.ceil(words.length / 64) * 256;
    this.counts.dispatches++;
  }

  copy(from: Block, start: number, to: Block, at: number, bytes: number): void {
    from.usedIn = this.number;
    to.usedIn = this.number;
    this.open().commands.push({ from, start, to, at, bytes });
  }

  /** Copies bytes as they are at this point of the queue, and gives what `decode` makes of them once `outcome` is good. */
  async read<T>(outcome: Outcome, block: Block, start: number, bytes: number, decode: Decoder<T>): Promise<T> {
    const fetched = Promise.allSettled([this.fetch(block, start, bytes, decode)]);
    this.counts.readbacks++;
    await this.open().submitted;
    const [[value]] = await Promise.all([fetched, this.settled]);
    if (outcome.error) throw outcome.error;
    if (value.status === 'fulfilled') return value.value;
    throw new DeviceError(`webgpu: ${outcome.op}: ${this.lost ?? value.reason.message}`, { cause: value.reason });
  }

  /** Resolves when all the work so far is done. */
  async synchronize(): Promise<void> {
    this.flush();
    await Promise.all([this.device.queue.onSubmittedWorkDone(), this.settled]);
  }

  private fetch<T>(block: Block, start: number, bytes: number, decode: Decoder<T>): Promise<T> {
    const { readbacks } = this.open();
    let readback = readbacks.at(-1);
    if (!readback || readback.used + bytes > readback.staging.size) {
      const size = Math.min(sizeClass(Math.max(bytes, LEAST_STAGING_BYTES)), this.device.limits.maxBufferSize);
      const spare = this.spareStaging.findLastIndex((staging) => staging.size === size);
      readback = {
        staging: spare < 0 ? new Staging(size) : this.spareStaging.splice(spare, 1)[0],
        used: 0,
        readers: [],
      };
      readbacks.push(readback);
    }
    const { staging, used: at, readers } = readback;
    this.copy(block, start, staging, at, bytes);
    readback.used += Math.ceil(bytes / 8) * 8;
    return new Promise((resolve, reject) => readers.push({ take: (words) => resolve(decode(words, at)), reject }));
  }

  private async collect({ staging, readers }: Readback): Promise<void> {
    try {
      const gpu = staging.gpu as GPUBuffer;
      await gpu.mapAsync(USAGE.mapRead);
      const words = gpu.getMappedRange();
      for (const { take } of readers) take(words);
      gpu.unmap();
    } catch (error) {
      for (const { reject } of readers) reject(error);
      return;
    }
    this.spareStaging.push(staging);
    let total = this.spareStaging.reduce((sum, { size }) => sum + size, 0);
    while (total > MOST_SPARE_STAGING_BYTES || this.spareStaging.length > 64) {
      const oldest = this.spareStaging.shift() as Staging;
      oldest.gpu?.destroy();
      total -= oldest.size;
    }
  }

  /** Submits the batch being recorded, if there is one. */
  flush(): void {
    const { batch, device } = this;
    if (!batch) return;
    const bytes = batch.checked.length * RECORD_BYTES;
    const reports =
      bytes > 0
        ? this.fetch(this.records, 0, bytes, (words, at) => new Int32Array(words.slice(at, at + bytes))).catch(
            (error: Error) => error,
          )
        : undefined;
    this.batch = undefined;
    this.number++;
    for (const scope of SCOPES) device.pushErrorScope(scope);
    let thrown: unknown;
    try {
      this.submit(batch);
    } catch (error) {
      thrown = error;
    }
    const errors = SCOPES.map(() => device.popErrorScope().catch((error: Error) => error));
    this.memory.destroyRetired();
    for (const readback of batch.readbacks) this.collect(readback);
    this.settled = Promise.all([Promise.all(errors), reports, this.settled]).then(
      ([[internal, memory, validation], words]) => {
        const failure =
          memory ??
          internal ??
          validation ??
          (thrown as Error | undefined) ??
          (words instanceof Int32Array ? undefined : words);
        this.settle(batch, this.lost ?? failure?.message, Boolean(memory) && !this.lost, words as Int32Array);
      },
    );
    batch.markSubmitted();
  }

  private submit(batch: Batch): void {
    const { device } = this;
    const realize = (block: Block) => {
      if (block.gpu) return block.gpu;
      batch.made.push(block);
      block.gpu = device.createBuffer({
        size: block.size,
        usage: block instanceof Staging ? USAGE.mapRead | USAGE.copyTarget : TENSOR_USAGE,
      });
      return block.gpu;
    };
    for (const { block, data } of batch.writes.splice(0)) device.queue.writeBuffer(realize(block), 0, data);
    if (batch.commands.length === 0) return;
    if (batch.parameterBytes > 0)
      device.queue.writeBuffer(this.parameterBuffer, 0, this.parameters.buffer, 0, batch.parameterBytes);
    const encoder = device.createCommandEncoder();
    if (batch.checked.length > 0) encoder.clearBuffer(realize(this.records));
    let pass: GPUComputePassEncoder | undefined;
    for (const command of batch.commands.splice(0)) {
      if ('pipeline' in command) {
        pass ??= encoder.beginComputePass();
        for (const block of command.blocks) realize(block);
        this.pipelines.encode(pass, command.pipeline, command.blocks, command.parameters, command.groups);
      } else {
        pass?.end();
        pass = undefined;
        encoder.copyBufferToBuffer(
          realize(command.from),
          command.start,
          realize(command.to),
          command.at,
          command.bytes,
        );
      }
    }
    pass?.end();
    device.queue.submit([encoder.finish()]);
    this.counts.submits++;
  }

  /** One invalid command voids its whole batch, so a `failure` belongs to every op in it. */
  private settle(batch: Batch, failure: string | undefined, outOfMemory: boolean, words: Int32Array): void {
    this.unsettled -= batch.outcomes.length;
    this.uploading -= batch.writtenBytes;
    if (failure !== undefined) {
      for (const block of batch.made) block.spoiled = true;
      if (batch.made.length > 0) {
        // The device may be full, and a smaller attempt needs the pool's memory.
        this.flush();
        this.memory.empty();
      }
      const Failure = outOfMemory ? OutOfMemoryError : DeviceError;
      for (const outcome of batch.outcomes) outcome.settle(new Failure(`webgpu: ${outcome.op}: ${failure}`));
      return;
    }
    let at = 0;
    for (const outcome of batch.outcomes) {
      const fault = outcome.faults?.[(words[at] & 0xff) - 1];
      const error = fault?.(words[at + 3] * 2 ** 32 + (words[at + 2] >>> 0), words[at + 1] >>> 0);
      if (outcome.faults) at += RECORD_BYTES / 4;
      outcome.settle(error);
    }
  }
}
