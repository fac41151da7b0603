/** No reduction: a loss for each element. */
export const kNone = 'none';
/** The mean of the losses. */
export const kMean = 'mean';
/** The sum of the losses. */
export const kSum = 'sum';
/** The sum of the losses, divided by the batch size. */
export const kBatchMean = 'batchmean';
