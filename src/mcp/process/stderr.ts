import { StringDecoder } from 'node:string_decoder';
import { stripVTControlCharacters } from 'node:util';
import { oneLine } from '../../base/text.ts';

const LINE_LIMIT = 65_536;
const KEPT_LINES = 40;
const QUOTED_LINES = 3;
const NOISE = /^\s+at |^Node\.js v|^[\s^~{}[\],]*$/;
const COMPLAINT = /^\S*(?:error|exception|fatal|panic)/i;

/** Cuts a server's stderr into lines, and remembers the last ones to explain its failure. */
export class StderrLog {
  private readonly decoder = new StringDecoder();
  private readonly recent: string[] = [];
  private rest = '';

  constructor(private readonly onLine: (text: string) => void) {}

  write(bytes: Buffer): void {
    const lines = this.decoder.write(bytes).split('\n');
    lines[0] = this.rest + lines[0];
    this.rest = lines.pop() ?? '';
    for (const line of lines) this.add(line);
    if (this.rest.length > LINE_LIMIT) this.end();
  }

  end(): void {
    this.add(this.rest);
    this.rest = '';
  }

  /** The last lines, and the error above them where a stack trace has pushed it up. */
  summary(): string {
    const lines = [...this.recent, this.rest].filter((line) => !NOISE.test(line));
    const complaint = lines.findLast((line) => COMPLAINT.test(line));
    const last = lines.slice(-QUOTED_LINES);
    const quoted = complaint === undefined || last.includes(complaint) ? last : [complaint, ...last.slice(1)];
    // Lines are quoted whole or not at all, since half of a secret would not be masked.
    return quoted.map((line) => (line.length > 2000 ? '(a long line)' : oneLine(line, 4000))).join(' | ');
  }

  private add(raw: string): void {
    const line = stripVTControlCharacters(raw).trimEnd();
    if (!line) return;
    if (this.recent.push(line) > KEPT_LINES) this.recent.shift();
    this.onLine(line);
  }
}
