/** Compiles shaders on first use, and reuses their pipelines, layouts and bind groups. */
import type { Block } from './memory.js';

/** The size of the uniform binding that holds a dispatch's sizes, strides and scalars. */
export const PARAMETER_BYTES = 4096;

/** A shader, with the pipeline made from it once a batch has needed it. */
export interface Pipeline {
  readonly label: string;
  readonly code: string;
  /** For each storage binding, `r` if it is only read and `w` otherwise. */
  readonly access: string;
  gpu?: GPUComputePipeline;
}

const COMPUTE_STAGE = 4;
const MOST_BIND_GROUPS = 8192;

export class Pipelines {
  compiled = 0;
  private readonly device: GPUDevice;
  private readonly parameters: GPUBuffer;
  private readonly layouts = new Map<string, { group: GPUBindGroupLayout; pipeline: GPUPipelineLayout }>();
  private readonly bindGroups = new Map<string, GPUBindGroup>();
  private readonly mostGroups: number;

  constructor(device: GPUDevice, parameters: GPUBuffer) {
    this.device = device;
    this.parameters = parameters;
    this.mostGroups = device.limits.maxComputeWorkgroupsPerDimension;
  }

  /** Workgroups past the limit of one dimension go in a second, which may add a few spare ones. */
  encode(
    pass: GPUComputePassEncoder,
    pipeline: Pipeline,
    blocks: readonly Block[],
    parameters: number,
    groups: number,
  ): void {
    const { label, code, access } = pipeline;
    if (!pipeline.gpu) {
      const module = this.device.createShaderModule({ label, code });
      pipeline.gpu = this.device.createComputePipeline({
        label,
        layout: this.layoutOf(access).pipeline,
        compute: { module },
      });
      this.compiled++;
    }
    const rows = Math.ceil(groups / this.mostGroups);
    pass.setPipeline(pipeline.gpu);
    pass.setBindGroup(0, this.bindGroupOf(access, blocks), [parameters]);
    pass.dispatchWorkgroups(Math.ceil(groups / rows), rows);
  }

  /** Lets go of every bind group. */
  forgetBindGroups(): void {
    this.bindGroups.clear();
  }

  private layoutOf(access: string) {
    let layout = this.layouts.get(access);
    if (!layout) {
      const buffers: GPUBufferBindingLayout[] = [{ type: 'uniform', hasDynamicOffset: true }];
      for (const mode of access) buffers.push({ type: mode === 'r' ? 'read-only-storage' : 'storage' });
      const group = this.device.createBindGroupLayout({
        entries: buffers.map((buffer, binding) => ({ binding, visibility: COMPUTE_STAGE, buffer })),
      });
      layout = { group, pipeline: this.device.createPipelineLayout({ bindGroupLayouts: [group] }) };
      this.layouts.set(access, layout);
    }
    return layout;
  }

  private bindGroupOf(access: string, blocks: readonly Block[]): GPUBindGroup {
    let key = access;
    for (const block of blocks) key += ` ${block.id}`;
    let group = this.bindGroups.get(key);
    if (!group) {
      const resources = [
        { buffer: this.parameters, size: PARAMETER_BYTES },
        ...blocks.map(({ gpu, size }) => ({ buffer: gpu as GPUBuffer, size })),
      ];
      group = this.device.createBindGroup({
        layout: this.layoutOf(access).group,
        entries: resources.map((resource, binding) => ({ binding, resource })),
      });
      if (this.bindGroups.size >= MOST_BIND_GROUPS) this.bindGroups.clear();
      // A bind group keeps its buffers alive, and nothing tells when the caller is done with a borrowed one.
      if (!blocks.some((block) => block.borrowed)) this.bindGroups.set(key, group);
    }
    return group;
  }
}
