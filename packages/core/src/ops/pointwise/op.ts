/** Pointwise ops: how one record gives the out-of-place form, the in-place form and a node of the graph. */
import { describe } from '../../arguments.js';
import { Node } from '../../autograd/graph.js';
import { isGradEnabled, withGradMode } from '../../autograd/mode.js';
import { checkWritable, recordWrite } from '../../autograd/writes.js';
import { callerName, needsRecording } from '../../backend/dispatch.js';
import { runCopy, runMap } from '../../backend/map.js';
import { ArgumentError, DTypeError, ShapeError } from '../../errors.js';
import { computeType, type Expr } from '../../ir/expr.js';
import { buildProgram, type Program, type ScalarValue, scalarValue } from '../../ir/program.js';
import { allocate } from '../../tensor/allocate.js';
import {
  category,
  DTYPES,
  type DType,
  dtypeCode,
  fitsInteger,
  isFloating,
  isHalf,
  promoteTypes,
  type Scalar,
} from '../../tensor/dtype.js';
import { broadcastShapes, formatShape, isContiguous, type Shape, sameShape } from '../../tensor/layout.js';
import { needsSnapshot, overlappingDim } from '../../tensor/overlap.js';
import { nearestFloat } from '../../tensor/precision.js';
import { commonDType, type Operand } from '../../tensor/promotion.js';
import { temporaries } from '../../tensor/scope.js';
import { checkSameDevice, checkTensor, Tensor } from '../../tensor/tensor.js';
import { checkFits } from '../scalars.js';
import { backwardOf, deriveGradient, type Gradient, saveOperands } from './gradients.js';

/** A pointwise op, defined whole. */
export interface PointwiseRecord {
  /** The ATen name. */
  readonly name: string;
  /**
   * What the op computes in, given the dtype that its operands promote to. `any` takes it as it is, and `float` turns
   * integers and bools into float32. `number` refuses bool, `bits` refuses floats, and `onlyFloat` takes nothing else.
   */
  readonly takes: 'any' | 'float' | 'number' | 'bits' | 'onlyFloat';
  /** Set if the result is bool whatever the operands are. */
  readonly predicate?: boolean;
  /** Set if a number past the range of an integer dtype may wrap, as the result does. Otherwise it throws. */
  readonly wraps?: boolean;
  /** How many leading operands are bool tensors, which take no part in promotion. */
  readonly masks?: number;
  expression(...operands: Expr[]): Expr;
  /**
   * The gradient of each operand, in order. Without it they are derived from `expression`, so give it only to match
   * PyTorch at a kink or to reuse the result. Backward saves just the values that it mentions.
   */
  derivative?(grad: Expr, result: Expr, ...operands: Expr[]): (Expr | undefined)[];
}

/** A validated call. */
export interface Bound {
  /** The dtype that the op computes in. */
  readonly dtype: DType;
  readonly shape: Shape;
  readonly tensors: Tensor[];
  readonly scalars: ScalarValue[];
  /** Whether autograd has to record the call. */
  readonly recorded: boolean;
}

const SCALAR_CODE = DTYPES.length;
const KEY_BASE = DTYPES.length + 1;

/** A callable pointwise op. */
export class PointwiseOp {
  readonly caller: string;
  private readonly record: PointwiseRecord;
  private readonly masks: number;
  private readonly programs = new Map<number, Program>();
  private readonly gradients: (Gradient | undefined)[] = [];

  /** `caller` is the name that errors use. */
  constructor(record: PointwiseRecord, caller = callerName(record.name)) {
    this.record = record;
    this.caller = caller;
    this.masks = record.masks ?? 0;
  }

  /** Computes a new tensor. A `forced` dtype takes the place of promotion. */
  apply(operands: readonly Operand[], forced?: DType): Tensor {
    const bound = this.bind(this.caller, operands, forced);
    const { dtype, tensors } = bound;
    if (this.roundsFirst(bound)) {
      const rounded = (operand: Operand) => (operand instanceof Tensor ? operand.to(dtype) : operand);
      return temporaries(() => this.apply(operands.map(rounded), dtype));
    }
    const result = allocate(
      this.caller,
      tensors[0].storage.device,
      this.record.predicate ? 'bool' : dtype,
      bound.shape,
    );
    runMap(this.program(operands, dtype, result.dtype), tensors, bound.scalars, [result]);
    if (bound.recorded) this.attach(operands, dtype, result);
    return result;
  }

  /** Writes the result to `target`, which need not be an operand. A `forced` dtype takes the place of promotion. */
  applyTo(target: Tensor, operands: readonly Operand[], forced?: DType): Tensor {
    const caller = `${this.caller}_`;
    const bound = this.bind(caller, operands, forced, checkTensor(caller, 'the target', target));
    const { dtype, tensors } = bound;
    if (!sameShape(bound.shape, target.shape)) {
      throw new ShapeError(
        `${caller}: a result of shape ${formatShape(bound.shape)} does not fit a target of shape ${formatShape(target.shape)}`,
      );
    }
    if (!this.record.predicate && category(dtype) > category(target.dtype)) {
      throw new DTypeError(`${caller}: a ${dtype} result cannot be stored in a ${target.dtype} tensor`);
    }
    const recorded = bound.recorded || (isGradEnabled() && target.requiresGrad);
    checkWritable(caller, target, recorded);
    if (!isContiguous(target) && overlappingDim(target) !== undefined) {
      temporaries(() => this.writeInTurn(caller, target, operands, bound, recorded));
    } else if (
      bound.recorded ||
      this.roundsFirst(bound) ||
      tensors.some((input) => needsSnapshot(caller, target, input))
    ) {
      temporaries(() => this.writeThroughCopy(caller, target, operands, bound));
    } else {
      runMap(this.program(operands, dtype, target.dtype), tensors, bound.scalars, [target]);
      if (recorded) recordWrite(caller, target, undefined);
    }
    target.storage.version++;
    return target;
  }

  /** Whether a tensor has to be rounded to the 16-bit float that it is compared with, as a number is. */
  private roundsFirst({ dtype, tensors }: Bound): boolean {
    return this.record.predicate === true && isHalf(dtype) && tensors.some((tensor) => tensor.dtype !== dtype);
  }

  /**
   * Writes to a view whose elements share places, as the windows of `unfold` do. As in PyTorch, each write sees those
   * before it, so `add_` accumulates. Slices that cannot collide are written one after the other.
   */
  private writeInTurn(
    caller: string,
    target: Tensor,
    operands: readonly Operand[],
    bound: Bound,
    recorded: boolean,
  ): void {
    const result = bound.recorded ? this.apply(operands, bound.dtype) : undefined;
    withGradMode(false, () => {
      result?.edge?.node.rescueFrom(target);
      const program = this.program(operands, bound.dtype, target.dtype);
      const write = (output: Tensor, ...inputs: Tensor[]): void => {
        const dim = overlappingDim(output);
        if (dim === undefined) runMap(program, inputs, bound.scalars, [output]);
        else
          for (let i = 0; i < output.shape[dim]; i++)
            temporaries(() => write(output.select(dim, i), ...inputs.map((input) => input.select(dim, i))));
      };
      const apart = (input: Tensor) => (needsSnapshot(caller, target, input) ? input.clone() : input);
      write(target, ...bound.tensors.map((input) => apart(input).expand(target.shape)));
    });
    if (recorded) recordWrite(caller, target, result);
  }

  private writeThroughCopy(caller: string, target: Tensor, operands: readonly Operand[], bound: Bound): void {
    for (const input of bound.tensors) needsSnapshot(caller, target, input);
    const result = this.apply(operands, bound.dtype);
    withGradMode(false, () => result.edge?.node.rescueFrom(target));
    runCopy(result, target);
    // The result's node already leads to the target's old history, so a base can simply take it over.
    if (result.edge && !target.link && result.dtype === target.dtype && operands.includes(target)) {
      target.setHistory(result.edge);
    } else if (needsRecording([target, result])) recordWrite(caller, target, result);
  }

  /** Validates the operands, and splits them into tensors and scalars. */
  bind(caller: string, operands: readonly Operand[], forced?: DType, target?: Tensor): Bound {
    const tensors: Tensor[] = [];
    let shape = target?.shape;
    let tracked = false;
    for (let i = 0; i < operands.length; i++) {
      const operand = operands[i];
      if (i < this.masks) checkMask(caller, operand);
      if (typeof operand === 'number' || typeof operand === 'boolean' || typeof operand === 'bigint') continue;
      if (!(operand instanceof Tensor)) {
        throw new ArgumentError(`${caller}: an operand must be a tensor or a number, got ${describe(operand)}`);
      }
      tensors.push(checkTensor(caller, 'an operand', operand));
      checkSameDevice(caller, target ?? tensors[0], operand);
      shape = shape ? broadcastShapes(caller, shape, operand.shape) : operand.shape;
      tracked ||= operand.edge !== undefined;
    }
    if (!shape) throw new ArgumentError(`${caller}: expected a tensor, got ${operands.map(describe).join(' and ')}`);

    let dtype = forced ?? this.computeDType(caller, commonDType(operands, this.masks));
    if (this.record.predicate && category(dtype) === 1) dtype = comparisonDType(operands);
    const scalars: ScalarValue[] = [];
    if (tensors.length < operands.length) {
      for (const operand of operands)
        if (!(operand instanceof Tensor)) scalars.push(this.scalar(caller, operand, dtype));
    }
    const recorded = tracked && isGradEnabled() && isFloating(dtype) && !this.record.predicate;
    return { dtype, shape, tensors, scalars, recorded };
  }

  private scalar(caller: string, value: Scalar, dtype: DType): ScalarValue {
    if (category(dtype) === 1) checkFits(caller, value, this.record.wraps ? 'int64' : dtype);
    // A 16-bit float is compared with the nearest value that it can hold.
    else if (this.record.predicate && isHalf(dtype)) return nearestFloat(Number(value), dtype);
    return scalarValue(value, computeType(dtype));
  }

  private computeDType(caller: string, promoted: DType): DType {
    const { takes } = this.record;
    if (isFloating(promoted) ? takes !== 'bits' : takes === 'any' || takes === 'bits') return promoted;
    if (takes === 'float') return 'float32';
    if (takes === 'number' && promoted !== 'bool') return promoted;
    const wanted = takes === 'bits' ? 'integer or bool' : takes === 'number' ? 'numeric' : 'floating-point';
    throw new DTypeError(`${caller}: expected ${wanted} operands, got ${promoted}`);
  }

  /** The program for operands of these kinds and dtypes, which computes in `dtype` and stores `stored`. */
  program(operands: readonly Operand[], dtype: DType, stored: DType): Program {
    let key = dtypeCode(dtype) * KEY_BASE + dtypeCode(stored);
    for (const operand of operands)
      key = key * KEY_BASE + (operand instanceof Tensor ? dtypeCode(operand.dtype) : SCALAR_CODE);
    let program = this.programs.get(key);
    if (!program) {
      program = this.build(operands, dtype, stored);
      this.programs.set(key, program);
    }
    return program;
  }

  private build(operands: readonly Operand[], dtype: DType, stored: DType): Program {
    const type = computeType(dtype);
    const signature = {
      inputs: operands.flatMap((operand) => (operand instanceof Tensor ? [operand.dtype] : [])),
      scalars: operands.flatMap((operand) => (operand instanceof Tensor ? [] : [type])),
      outputs: [stored],
    };
    const program = buildProgram(this.record.name, signature, (inputs, scalars) => {
      const values = operands.map((operand) => (operand instanceof Tensor ? inputs : scalars).shift() as Expr);
      const converted = operands.map((operand, i) => {
        if (i < this.masks) return values[i];
        const fits = !(operand instanceof Tensor) || promoteTypes(operand.dtype, dtype) === dtype;
        return fits ? values[i].cast(type) : wrapTo(values[i].cast(type), dtype);
      });
      return [this.record.expression(...converted)];
    });
    const kinds = operands.map((operand) => (operand instanceof Tensor ? 'input' : 'scalar'));
    return { ...program, call: { operands: kinds, dtype } };
  }

  /**
   * Saves what the gradients of `operands` read, through `save`, and returns a function that computes them. The grad
   * given to it has the shape of the result, and so do the gradients.
   */
  prepareBackward(
    operands: readonly Operand[],
    dtype: DType,
    needs: readonly unknown[],
    save: (tensor: Tensor) => () => Tensor,
    result?: Tensor,
  ): (grad: Tensor) => (Tensor | undefined)[] {
    const count = operands.length;
    const gradients = needs.map((need, i) => (need ? this.gradient(i, count) : undefined));
    return backwardOf(gradients, saveOperands(gradients, operands, result, save), count, dtype);
  }

  private attach(operands: readonly Operand[], dtype: DType, result: Tensor): void {
    const node = new Node(
      this.caller,
      operands.map((operand) => (operand instanceof Tensor ? operand : undefined)),
    );
    node.addOutput(result);
    node.backward = this.prepareBackward(operands, dtype, node.inputs, (tensor) => node.save(tensor), result);
  }

  private gradient(operand: number, count: number): Gradient {
    this.gradients[operand] ??= deriveGradient(this.record, operand, count, (record) => new PointwiseOp(record));
    return this.gradients[operand];
  }
}

/** Integers are compared by their true values. PyTorch first wraps a number or 0-d tensor to the other's dtype. */
function comparisonDType(operands: readonly Operand[]): DType {
  const isWide = (operand: Operand) =>
    operand instanceof Tensor ? operand.dtype === 'int64' : !fitsInteger(Number(operand), 'int32');
  return operands.some(isWide) ? 'int64' : 'int32';
}

/** Wraps an int32 to the range of `dtype`, if that is a narrower integer. */
function wrapTo(value: Expr, dtype: DType): Expr {
  if (dtype === 'uint8') return value.and(0xff);
  if (dtype !== 'int8' && dtype !== 'int16') return value;
  const sign = dtype === 'int8' ? 0x80 : 0x8000;
  return value
    .add(sign)
    .and(2 * sign - 1)
    .sub(sign);
}

function checkMask(caller: string, mask: unknown): void {
  const { dtype } = checkTensor(caller, 'the mask', mask);
  if (dtype !== 'bool') throw new DTypeError(`${caller}: the mask must be bool, got ${dtype}`);
}

/** Copies, casts and fills. */
export const identity = new PointwiseOp({ name: 'copy', takes: 'any', expression: (x) => x });
