/** A name as PyTorch spells it in data and in print: `weightDecay` gives `weight_decay`. */
export function snakeCase(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}
