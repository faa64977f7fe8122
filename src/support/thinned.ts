/** Keeps everything up to a limit, and from then on an evenly spaced sample, so that memory stays flat. */
export class Thinned<T> {
  items: T[] = [];
  private stride = 1;
  private toSkip = 0;

  constructor(private readonly limit: number) {}

  /** Counts one more, and says whether to `keep` it. */
  wantsNext(): boolean {
    if (this.toSkip-- > 0) return false;
    this.toSkip = this.stride - 1;
    return true;
  }

  keep(item: T): void {
    if (this.items.push(item) <= this.limit) return;
    this.items = this.items.filter((_, index) => index % 2 === 0);
    this.stride *= 2;
    this.toSkip = this.stride - 1;
  }

  add(item: T): void {
    if (this.wantsNext()) this.keep(item);
  }
}
