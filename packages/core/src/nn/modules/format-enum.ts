/** An enum string as LibTorch prints it: `'nearest-exact'` is `kNearestExact`. */
export function formatEnum(value: string): string {
  return `k${value.replace(/(?:^|-)(.)/g, (_, letter: string) => letter.toUpperCase())}`;
}
