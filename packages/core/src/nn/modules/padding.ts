/** The padding modules. Each counts its padding from the last dim: left, right, top, bottom, front, back. */
import { checkNumber } from '../../arguments.js';
import type { PadMode } from '../../backend/signatures/vision.js';
import type { Tensor } from '../../tensor/tensor.js';
import { pad } from '../functional/padding.js';
import { builtIn } from '../module/built-in.js';
import { defineOptions } from '../options/define.js';
import type { Ints, kinds } from '../options/kinds.js';

const sides = (is: typeof kinds, rank: number) => ({
  /** The counts before and after each dim from the last one back, or one for all sides. A negative one crops. */
  padding: is.ints(2 * rank),
});

const filledSides = (is: typeof kinds, rank: number) => ({
  /** The counts before and after each dim from the last one back, or one for all sides. A negative one crops. */
  padding: is.ints(2 * rank),
  /** What fills the padding. */
  value: is.custom((caller, name, value) => (Number.isNaN(value) ? Number.NaN : checkNumber(caller, name, value))),
});

function padSides(input: Tensor, options: { padding(): Ints }, mode: PadMode, value?: number): Tensor {
  return pad(input, options.padding() as readonly number[], { mode, value });
}

/** Options of `ConstantPad1d`. Takes `padding` and `value` by position. */
export class ConstantPad1dOptions extends /* @__PURE__ */ defineOptions('ConstantPad1d', ['padding', 'value'], (is) =>
  filledSides(is, 1),
) {}

/** Pads the last dim with `value`. */
export class ConstantPad1dImpl extends /* @__PURE__ */ builtIn(ConstantPad1dOptions, ['padding', 'value']) {
  /** Takes `[..., L]`. */
  forward(input: Tensor): Tensor {
    return padSides(input, this.options, 'constant', this.options.value());
  }
}

/** Options of `ConstantPad2d`. Takes `padding` and `value` by position. */
export class ConstantPad2dOptions extends /* @__PURE__ */ defineOptions('ConstantPad2d', ['padding', 'value'], (is) =>
  filledSides(is, 2),
) {}

/** Pads the last two dims with `value`. */
export class ConstantPad2dImpl extends /* @__PURE__ */ builtIn(ConstantPad2dOptions, ['padding', 'value']) {
  /** Takes `[..., H, W]`. */
  forward(input: Tensor): Tensor {
    return padSides(input, this.options, 'constant', this.options.value());
  }
}

/** Options of `ConstantPad3d`. Takes `padding` and `value` by position. */
export class ConstantPad3dOptions extends /* @__PURE__ */ defineOptions('ConstantPad3d', ['padding', 'value'], (is) =>
  filledSides(is, 3),
) {}

/** Pads the last three dims with `value`. */
export class ConstantPad3dImpl extends /* @__PURE__ */ builtIn(ConstantPad3dOptions, ['padding', 'value']) {
  /** Takes `[..., D, H, W]`. */
  forward(input: Tensor): Tensor {
    return padSides(input, this.options, 'constant', this.options.value());
  }
}

/** Options of `ZeroPad1d`. Takes `padding` by position. */
export class ZeroPad1dOptions extends /* @__PURE__ */ defineOptions('ZeroPad1d', ['padding'], (is) => sides(is, 1)) {}

/** Pads the last dim with zeros. */
export class ZeroPad1dImpl extends /* @__PURE__ */ builtIn(ZeroPad1dOptions, ['padding']) {
  /** Takes `[..., L]`. */
  forward(input: Tensor): Tensor {
    return padSides(input, this.options, 'constant');
  }
}

/** Options of `ZeroPad2d`. Takes `padding` by position. */
export class ZeroPad2dOptions extends /* @__PURE__ */ defineOptions('ZeroPad2d', ['padding'], (is) => sides(is, 2)) {}

/** Pads the last two dims with zeros. */
export class ZeroPad2dImpl extends /* @__PURE__ */ builtIn(ZeroPad2dOptions, ['padding']) {
  /** Takes `[..., H, W]`. */
  forward(input: Tensor): Tensor {
    return padSides(input, this.options, 'constant');
  }
}

/** Options of `ZeroPad3d`. Takes `padding` by position. */
export class ZeroPad3dOptions extends /* @__PURE__ */ defineOptions('ZeroPad3d', ['padding'], (is) => sides(is, 3)) {}

/** Pads the last three dims with zeros. */
export class ZeroPad3dImpl extends /* @__PURE__ */ builtIn(ZeroPad3dOptions, ['padding']) {
  /** Takes `[..., D, H, W]`. */
  forward(input: Tensor): Tensor {
    return padSides(input, this.options, 'constant');
  }
}

/** Options of `ReflectionPad1d`. Takes `padding` by position. */
export class ReflectionPad1dOptions extends /* @__PURE__ */ defineOptions('ReflectionPad1d', ['padding'], (is) =>
  sides(is, 1),
) {}

/** Pads the last dim with the mirror image, without the edge. */
export class ReflectionPad1dImpl extends /* @__PURE__ */ builtIn(ReflectionPad1dOptions, ['padding']) {
  /** Takes `[N, C, L]` or `[C, L]`. */
  forward(input: Tensor): Tensor {
    return padSides(input, this.options, 'reflect');
  }
}

/** Options of `ReflectionPad2d`. Takes `padding` by position. */
export class ReflectionPad2dOptions extends /* @__PURE__ */ defineOptions('ReflectionPad2d', ['padding'], (is) =>
  sides(is, 2),
) {}

/** Pads the last two dims with the mirror image, without the edge. */
export class ReflectionPad2dImpl extends /* @__PURE__ */ builtIn(ReflectionPad2dOptions, ['padding']) {
  /** Takes `[N, C, H, W]` or `[C, H, W]`. */
  forward(input: Tensor): Tensor {
    return padSides(input, this.options, 'reflect');
  }
}

/** Options of `ReflectionPad3d`. Takes `padding` by position. */
export class ReflectionPad3dOptions extends /* @__PURE__ */ defineOptions('ReflectionPad3d', ['padding'], (is) =>
  sides(is, 3),
) {}

/** Pads the last three dims with the mirror image, without the edge. */
export class ReflectionPad3dImpl extends /* @__PURE__ */ builtIn(ReflectionPad3dOptions, ['padding']) {
  /** Takes `[N, C, D, H, W]` or `[C, D, H, W]`. */
  forward(input: Tensor): Tensor {
    return padSides(input, this.options, 'reflect');
  }
}

/** Options of `ReplicationPad1d`. Takes `padding` by position. */
export class ReplicationPad1dOptions extends /* @__PURE__ */ defineOptions('ReplicationPad1d', ['padding'], (is) =>
  sides(is, 1),
) {}

/** Pads the last dim with copies of the edge. */
export class ReplicationPad1dImpl extends /* @__PURE__ */ builtIn(ReplicationPad1dOptions, ['padding']) {
  /** Takes `[N, C, L]` or `[C, L]`. */
  forward(input: Tensor): Tensor {
    return padSides(input, this.options, 'replicate');
  }
}

/** Options of `ReplicationPad2d`. Takes `padding` by position. */
export class ReplicationPad2dOptions extends /* @__PURE__ */ defineOptions('ReplicationPad2d', ['padding'], (is) =>
  sides(is, 2),
) {}

/** Pads the last two dims with copies of the edge. */
export class ReplicationPad2dImpl extends /* @__PURE__ */ builtIn(ReplicationPad2dOptions, ['padding']) {
  /** Takes `[N, C, H, W]` or `[C, H, W]`. */
  forward(input: Tensor): Tensor {
    return padSides(input, this.options, 'replicate');
  }
}

/** Options of `ReplicationPad3d`. Takes `padding` by position. */
export class ReplicationPad3dOptions extends /* @__PURE__ */ defineOptions('ReplicationPad3d', ['padding'], (is) =>
  sides(is, 3),
) {}

/** Pads the last three dims with copies of the edge. */
export class ReplicationPad3dImpl extends /* @__PURE__ */ builtIn(ReplicationPad3dOptions, ['padding']) {
  /** Takes `[N, C, D, H, W]` or `[C, D, H, W]`. */
  forward(input: Tensor): Tensor {
    return padSides(input, this.options, 'replicate');
  }
}

/** Options of `CircularPad1d`. Takes `padding` by position. */
export class CircularPad1dOptions extends /* @__PURE__ */ defineOptions('CircularPad1d', ['padding'], (is) =>
  sides(is, 1),
) {}

/** Pads the last dim with the elements at the other end. */
export class CircularPad1dImpl extends /* @__PURE__ */ builtIn(CircularPad1dOptions, ['padding']) {
  /** Takes `[N, C, L]` or `[C, L]`. */
  forward(input: Tensor): Tensor {
    return padSides(input, this.options, 'circular');
  }
}

/** Options of `CircularPad2d`. Takes `padding` by position. */
export class CircularPad2dOptions extends /* @__PURE__ */ defineOptions('CircularPad2d', ['padding'], (is) =>
  sides(is, 2),
) {}

/** Pads the last two dims with the elements at the other end. */
export class CircularPad2dImpl extends /* @__PURE__ */ builtIn(CircularPad2dOptions, ['padding']) {
  /** Takes `[N, C, H, W]` or `[C, H, W]`. */
  forward(input: Tensor): Tensor {
    return padSides(input, this.options, 'circular');
  }
}

/** Options of `CircularPad3d`. Takes `padding` by position. */
export class CircularPad3dOptions extends /* @__PURE__ */ defineOptions('CircularPad3d', ['padding'], (is) =>
  sides(is, 3),
) {}

/** Pads the last three dims with the elements at the other end. */
export class CircularPad3dImpl extends /* @__PURE__ */ builtIn(CircularPad3dOptions, ['padding']) {
  /** Takes `[N, C, D, H, W]` or `[C, D, H, W]`. */
  forward(input: Tensor): Tensor {
    return padSides(input, this.options, 'circular');
  }
}

export {
  CircularPad1dImpl as CircularPad1d,
  CircularPad2dImpl as CircularPad2d,
  CircularPad3dImpl as CircularPad3d,
  ConstantPad1dImpl as ConstantPad1d,
  ConstantPad2dImpl as ConstantPad2d,
  ConstantPad3dImpl as ConstantPad3d,
  ReflectionPad1dImpl as ReflectionPad1d,
  ReflectionPad2dImpl as ReflectionPad2d,
  ReflectionPad3dImpl as ReflectionPad3d,
  ReplicationPad1dImpl as ReplicationPad1d,
  ReplicationPad2dImpl as ReplicationPad2d,
  ReplicationPad3dImpl as ReplicationPad3d,
  ZeroPad1dImpl as ZeroPad1d,
  ZeroPad2dImpl as ZeroPad2d,
  ZeroPad3dImpl as ZeroPad3d,
};
