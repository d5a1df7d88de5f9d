const OPENS = /^[{[]\s*(?:$|".*[,{[]\s*$)/;
const CONTINUES = /^(?:\s|["{}[\]\d-]|true|false|null|$)/;
const STRING = /"[^"\\]*(?:\\.[^"\\]*)*(?:"|\\?$)/g;
const MAX_LINE = 64 * 1024;

/** Follows stray lines through pretty-printed JSON, so that one value is one fault and not one for each line. */
export class SpreadJson {
  private depth = 0;

  /** Whether the line belongs to a value that an earlier line began. */
  continues(stray: string): boolean {
    const line = stray.slice(0, MAX_LINE);
    const inside = this.depth > 0 && CONTINUES.test(line);
    if (!inside) this.end();
    if (!inside && !OPENS.test(line)) return false;
    for (const [bracket] of line.replace(STRING, '').matchAll(/[{}[\]]/g))
      this.depth += '{['.includes(bracket) ? 1 : -1;
    return inside;
  }

  end(): void {
    this.depth = 0;
  }
}
