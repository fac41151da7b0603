/** The ONNX Runtime Web engine. It runs forward passes only, as models of one or two nodes built in memory. */
import { create, type MessageInitShape, toBinary } from '@bufbuild/protobuf';
import { AttributeProto_AttributeType, ModelProtoSchema, type NodeProtoSchema, TensorProto_DataType } from 'onnx-buf';
import { env, InferenceSession, Tensor } from 'onnxruntime-web';
import type { Inputs } from '../../dist/job.js';
import { mapValues, type Runner, type Started, serve } from '../../dist/serve.js';

type Node = MessageInitShape<typeof NodeProtoSchema>;

const OPERATOR_SETS = [{ version: 17n }, { domain: 'com.microsoft', version: 1n }];

function node(opType: string, input: string[], output: string, attributes: Record<string, number> = {}): Node {
  const type = AttributeProto_AttributeType.INT;
  const attribute = Object.entries(attributes).map(([name, value]) => ({ name, type, i: BigInt(value) }));
  return { opType, input, output: [output], attribute };
}

function floats(name: string, sizes?: number[]) {
  const shape = sizes && { dim: sizes.map((size) => ({ value: { case: 'dimValue' as const, value: BigInt(size) } })) };
  return {
    name,
    type: { value: { case: 'tensorType' as const, value: { elemType: TensorProto_DataType.FLOAT, shape } } },
  };
}

/** Runs a graph from the inputs to `value`. Its shapes are fixed, which lets the runtime plan its memory. */
async function runner(nodes: Node[], inputs: Inputs): Promise<Runner> {
  const input = Object.entries(inputs).map(([name, { shape }]) => floats(name, shape));
  const graph = { name: 'bench', node: nodes, input, output: [floats('value')] };
  const model = create(ModelProtoSchema, { irVersion: 8n, opsetImport: OPERATOR_SETS, graph });
  const session = await InferenceSession.create(toBinary(ModelProtoSchema, model), { graphOptimizationLevel: 'all' });
  const feeds = mapValues(inputs, ({ data, shape }) => new Tensor('float32', data as Float32Array, shape));
  let value: Tensor;
  return {
    async call() {
      ({ value } = await session.run(feeds));
    },
    outputs: async () => ({ value: value.data as Float32Array }),
  };
}

async function start(threads: number): Promise<Started> {
  env.wasm.numThreads = threads;
  return { version: `${env.versions.web}, threads: ${threads}` };
}

const FORWARD_ONLY = 'no backward';

await serve(start, {
  matmul({ transposeA, transposeB }, inputs) {
    if (!transposeA && !transposeB) return runner([node('MatMul', ['a', 'b'], 'value')], inputs);
    const attributes = { transA: Number(transposeA), transB: Number(transposeB) };
    if (inputs.a.shape.length === 2) return runner([node('Gemm', ['a', 'b'], 'value', attributes)], inputs);
    return runner([{ ...node('FusedMatMul', ['a', 'b'], 'value', attributes), domain: 'com.microsoft' }], inputs);
  },
  softmin: (_, inputs) =>
    runner([node('Neg', ['x'], 'negated'), node('Softmax', ['negated'], 'value', { axis: 1 })], inputs),
  mlp: FORWARD_ONLY,
  cnn: FORWARD_ONLY,
  nll: FORWARD_ONLY,
  kldiv: FORWARD_ONLY,
  ctc: FORWARD_ONLY,
  adaptive: FORWARD_ONLY,
  pronounce: FORWARD_ONLY,
});
