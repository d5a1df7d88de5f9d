const QUIET_MS = 1000;
const MAX_HELD_BYTES = 256 * 1024;
const KEPT_BYTES = 16 * 1024;
const SPACE = 0x20;

/** Passes stderr on in whole lines, because half of a secret can't be recognised. */
export class StderrLines {
  private held: Buffer = Buffer.alloc(0);
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly emit: (bytes: Buffer) => void) {}

  get isHolding(): boolean {
    return this.held.length > 0;
  }

  push(chunk: Buffer): void {
    clearTimeout(this.timer);
    const bytes = this.isHolding ? Buffer.concat([this.held, chunk]) : chunk;
    let end = Math.max(bytes.lastIndexOf(0x0a), bytes.lastIndexOf(0x0d)) + 1;
    if (bytes.length - end > MAX_HELD_BYTES) end = Math.max(end, bytes.lastIndexOf(SPACE, -KEPT_BYTES) + 1);
    if (bytes.length - end > MAX_HELD_BYTES) end = bytes.length - KEPT_BYTES;
    this.held = bytes.subarray(end);
    if (end > 0) this.emit(bytes.subarray(0, end));
    // A prompt such as "Ok to proceed? (y) " never gets its line end, and is the reason that a server hangs.
    if (this.held.at(-1) === SPACE) this.timer = setTimeout(() => this.release(), QUIET_MS).unref();
  }

  release(): void {
    clearTimeout(this.timer);
    const { held } = this;
    this.held = Buffer.alloc(0);
    if (held.length > 0) this.emit(held);
  }
}
