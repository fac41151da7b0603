/** Code as users write it. `types.test.ts` compiles it under `strict`, and runs `usage`. */
import * as torch from '@sconce/core';
import { nn, optim, type Tensor } from '@sconce/core';

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
/** `is<T>()(value)` compiles only if `value` has exactly the type `T`. */
const is =
  <Wanted>() =>
  <Found>(value: Found, ..._mismatch: Same<Wanted, Found> extends true ? [] : [never]) =>
    value;

class Net extends nn.Module {
  fc = new nn.Linear(4, 2);
  scale = nn.parameter(torch.ones([2]));
  cProj = this.registerModule('c_proj', new nn.Linear(2, 2));
  forward(x: Tensor) {
    return this.cProj.forward(this.fc.forward(x).mul(this.scale));
  }
}

class Pair extends nn.Module {
  forward(x: Tensor): [Tensor, number] {
    return [x, x.ndim];
  }
}

export class Mlp extends nn.Sequential {
  constructor() {
    super(new nn.Linear(4, 4), new nn.ReLU());
  }
}

export class BlockOptions extends nn.defineOptions('Block', ['width'], (kind) => ({ width: kind.integer(1) })) {}

export class Block extends nn.Cloneable {
  fc!: nn.Linear;
  options: BlockOptions;
  constructor(width: number) {
    super();
    this.options = new BlockOptions(width);
    this.reset();
  }
  reset() {
    this.fc = new nn.Linear(this.options.width(), 1);
  }
}

export function usage(): Tensor {
  new nn.NLLLoss(new nn.NLLLossOptions().ignoreIndex(-100).reduction('mean'));
  new nn.NLLLossImpl({ ignoreIndex: -100, reduction: torch.kMean });
  new nn.Softmin(new nn.SoftminOptions(1));
  new nn.KLDivLoss(new nn.KLDivLossOptions('batchmean').reduction('none').logTarget(false));
  new nn.CTCLoss(new nn.CTCLossOptions().blank(42).zeroInfinity(false).reduction('sum'));
  new nn.AdaptiveLogSoftmaxWithLoss(new nn.AdaptiveLogSoftmaxWithLossOptions(8, 10, [4, 8]).divValue(2).headBias(true));
  const adaptive = new nn.AdaptiveLogSoftmaxWithLoss(4, 10, [4, 8], { divValue: 2, headBias: true });
  const softmin = new nn.Softmin(1);
  softmin.options = { dim: 0 };
  softmin.options = new nn.SoftminOptions(1);
  is<number>()(softmin.options.dim());
  is<nn.SoftminOptions>()(softmin.options.dim(0));
  is<Tensor>()(adaptive.tail.at(0).at(1).weight);

  const [x, y] = [torch.randn([3, 4]), torch.randint(0, 2, [3])];
  const model = new nn.Sequential(new Net(), new nn.ReLU(), new nn.LogSoftmax(1));
  is<Tensor>()(model.forward(x));
  is<Net>()(model.at(0).clone().eval().to('float32'));
  is<nn.Linear | undefined>()(model.at(1).as(nn.Linear));
  is<[Tensor, number]>()(new nn.Sequential(model, ['pair', new Pair()]).forward(x));
  is<Tensor>()(new nn.Sequential(new nn.NLLLoss(), new nn.ReLU()).forward(x, y));
  is<Tensor>()(new nn.Sequential({ net: new Net() }).push('act', new nn.ReLU()).forward(x));
  const untyped: nn.Module[] = [new Mlp(), new Net()];
  is<Tensor>()(new nn.Sequential(...untyped).forward(x));
  const [plain, empty]: nn.Sequential[] = [model, new nn.Sequential()];
  for (const layer of empty.push(plain)) is<Tensor>()(layer.forward(x));
  is<Net>()(new nn.ModuleList([new Net(), new Net()]).at(0));
  is<Mlp>()(new nn.ModuleList(new Mlp()).at(0));
  for (const layer of new nn.ModuleList(new Net(), new nn.ReLU())) is<Tensor>()(layer.forward(x));
  is<nn.Linear>()(new Block(2).clone().fc);

  model.apply((module) => is<nn.Module>()(module)).apply((module, name) => name.length + module.children().length);
  model.at(0).registerForwardHook((net, [input], output) => is<Tensor>()(output).add(net.fc.forward(input)));
  for (const child of model.children()) child.registerForwardPreHook((_module, [input]) => input.mul(1));
  nn.functional.nllLoss(x, y, new nn.NLLLossOptions());

  const adam = new optim.Adam([{ params: model.parameters(), weightDecay: 0 }], { lr: 1e-3, betas: [0.9, 0.99] });
  const optimizers: optim.Optimizer[] = [adam, new optim.SGD(adaptive.parameters(), new optim.SGDOptions(0.1))];
  for (const optimizer of optimizers) optimizer.paramGroups[0].lr *= 0.5;
  return adam.step(() => new nn.NLLLoss().forward(model.forward(x), y));
}

export function sequences(x: Tensor): void {
  const parts = new nn.ModuleDict({ wte: new nn.Embedding(3, 2), h: new nn.ModuleList([new nn.Linear(2, 2)]) });
  is<nn.Embedding>()(parts.get('wte'));
  for (const block of parts.get('h')) is<nn.Linear>()(block);
  is<nn.Linear>()(new nn.ModuleDict({ a: new nn.Linear(1, 1) }).get(x.dtype));
  is<nn.Linear>()(new nn.ModuleDict([['a', new nn.Linear(1, 1)]]).get('a'));
  is<nn.Linear>()(new nn.ModuleDict<nn.Linear>().get('a'));
  is<Tensor>()(new nn.ModuleDict().set('a', new nn.ReLU()).get('a').forward(x));
  new nn.Sequential().pushBack('a', new nn.ReLU()).append(new nn.ReLU()).extend(parts.get('h'));

  const lstm = new nn.LSTM(2, 2);
  const [, state] = lstm.forward(x);
  lstm.forward(
    x,
    state.map((part) => part.detach()),
  );
}

export function mistakes(x: Tensor): void {
  // @ts-expect-error: dim is required.
  new nn.Softmin();
  // @ts-expect-error: the option is ignoreIndex.
  new nn.NLLLoss({ ignore_index: 1 });
  // @ts-expect-error: only KLDivLoss has this reduction.
  new nn.CTCLossOptions().reduction('batchmean');
  // @ts-expect-error: outFeatures is required.
  new nn.Linear({ inFeatures: 1 });
  // @ts-expect-error: these are another module's options.
  new nn.NLLLoss(new nn.CTCLossOptions());
  // @ts-expect-error: the first module also takes a target.
  new nn.Sequential(new nn.NLLLoss()).forward(x);
  // @ts-expect-error: SGD has no betas.
  new optim.SGD([x], { betas: [0.9, 0.9] });
}

export const unset = () => [new nn.NLLLoss({ weight: null }), new nn.Embedding(2, 2, { paddingIdx: null })];
