/**
 * The mismatches that are meant. Each has a pattern for the entries of the table, and one for the text that reports
 * the mismatch and its sample.
 */
export const DEPARTURES = [
  // Either operand of a pointwise op can be a number.
  [/^(?!nn\.)/, /^no error.*(input=2,|args=\(2\))/],
  // Of equal elements PyTorch takes any, and Sconce a fixed one.
  [/^(sort|topk|kthvalue|mode|median|nanmedian)$/, /^output 1 at .*(int64|bool)\]/],
  [/^argsort$/, /^output 0 at .*bool\]/],
  // JS cannot tell 1.0 from 1, and a bool is no number.
  [/^(linspace|logspace)/, /^no error.*1\.0\)/],
  [/^arange$/, /must be a number, got (true|false)/],
  // An index is int64 or int32, even an empty one.
  [/^gather$/, /index must be int64 or int32/],
  // These norms need singular values.
  [/^(linalg\.)?norm/, /got ('nuc'|-?2) /],
  // Most layers and losses take only floats.
  [/^nn\./, /floating-point( operands)?, got (int64|bool)/],
  // There are no sparse tensors.
  [/embedding/, /sparse gradients are not supported/],
  // The gradient of CTC is the true derivative.
  [/ctc_loss$/, /^gradient 0/],
];
