/**
 * Fashion-MNIST: 70,000 grey 28x28 pictures of clothes in ten classes, by Han Xiao, Kashif Rasul and Roland Vollgraf of
 * Zalando Research, under the MIT licence.
 */
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import * as torch from '@sconce/core';
import { data } from '@sconce/core';
import { text } from '@sconce/example-common/flags';

/** The `--data` flag. Its default is where Debian's package puts the files. */
export const DATA_FLAG = text('the folder with the four .gz files', '/usr/share/datasets/fashion-mnist');

const SIDE = 28;
const BATCH_SIZE = 64;

/** The bytes of a gzipped IDX file, whose header has a code and then `rank` sizes, each in four bytes. */
async function readIdx(path: string, rank: number): Promise<Uint8Array> {
  try {
    const bytes = gunzipSync(await readFile(path));
    if (bytes.readUInt32BE(0) !== 0x800 + rank) throw new Error('it is not an IDX file of bytes');
    return bytes.subarray(4 + 4 * rank);
  } catch (error) {
    throw new Error(
      `Cannot read ${path}: ${(error as Error).message}\n` +
        'Get Fashion-MNIST with `apt install dataset-fashion-mnist`, or download the four .gz files from\n' +
        'https://github.com/zalandoresearch/fashion-mnist and give their folder as --data.',
    );
  }
}

/** Batches of `[N, 1, 28, 28]` bytes and their classes, from the 60,000 training images or the 10,000 test ones. */
export async function loadImages(folder: string, part: 'train' | 't10k', { shuffle = false } = {}) {
  const pixels = await readIdx(join(folder, `${part}-images-idx3-ubyte.gz`), 3);
  const labels = await readIdx(join(folder, `${part}-labels-idx1-ubyte.gz`), 1);
  // Only a batch goes to the device, since the whole set is more than some GPUs take in one tensor.
  const collateFn = (positions: number[]) => {
    const images = Buffer.concat(positions.map((i) => pixels.subarray(i * SIDE * SIDE, (i + 1) * SIDE * SIDE)));
    const classes = positions.map((i) => labels[i]);
    return [
      torch.tensor(images, { shape: [positions.length, 1, SIDE, SIDE] }),
      torch.tensor(classes, { dtype: 'int32' }),
    ];
  };
  return new data.DataLoader([...labels.keys()], { batchSize: BATCH_SIZE, shuffle, collateFn });
}
