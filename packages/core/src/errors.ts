/** The base class of every error that Sconce throws on purpose. */
export class SconceError extends Error {
  override name = 'SconceError';
}

/** A tensor has the wrong shape, or a dimension does not exist. */
export class ShapeError extends SconceError {
  override name = 'ShapeError';
}

/** A dtype is unknown, wrong for the op, or missing on the device. */
export class DTypeError extends SconceError {
  override name = 'DTypeError';
}

/** No backend is registered, devices are mixed, or the device cannot do what was asked. */
export class DeviceError extends SconceError {
  override name = 'DeviceError';
}

/** An index, class label or length is out of range. */
export class IndexError extends SconceError {
  override name = 'IndexError';
}

/** An argument or option is unknown, or has a value that it cannot take. */
export class ArgumentError extends SconceError {
  override name = 'ArgumentError';
}

/** A gradient cannot be computed, or an in-place op would make one wrong. */
export class AutogradError extends SconceError {
  override name = 'AutogradError';
}

/** A tensor was used after `dispose()` or the end of its `scope`. */
export class FreedError extends SconceError {
  override name = 'FreedError';
}

/** The device has no room for a tensor, or for the operands of one op. */
export class OutOfMemoryError extends SconceError {
  override name = 'OutOfMemoryError';
}
