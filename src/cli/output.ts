import { fstatSync, writeFileSync } from 'node:fs';
import { stringifyExact } from '../base/exactIntegers.ts';
import { errnoOf, PosternError, type Failure } from '../base/errors.ts';
import { escapeControls } from '../base/json.ts';
import { revealHidden } from '../base/text.ts';

/** Every line of quoted text carries this mark, so that it can't pass for a line of ours. */
export const QUOTE = '    | ';

export function jsonLine(data: unknown): string {
  return `${escapeControls(stringifyExact(data))}\n`;
}

export function print(json: boolean, data: unknown, text: () => string): void {
  const output = json ? jsonLine(data) : revealHidden(text());
  if (output) process.stdout.write(output.endsWith('\n') ? output : `${output}\n`);
}

export function printFailure(json: boolean, failure: Failure): void {
  if (json) process.stdout.write(jsonLine({ error: failure }));
  else process.stderr.write(revealHidden(`postern: ${failure.message}\n${failure.suggestion}\n`));
}

/** Tells `onEnd` when output can't go on. It gets no failure where the reader has had enough, as `head` does. */
export function watchOutput(onEnd: (failure?: PosternError) => void): void {
  const { stdout } = process;
  stdout.on('error', (error) => {
    if (errnoOf(error) === 'EPIPE') return onEnd();
    const suggestion = 'The command may have had its effect. Check that the disk has room.';
    onEnd(new PosternError('state_unwritable', `The output is incomplete: ${error.message}`, suggestion));
  });
  if (!fstatSync(stdout.fd).isFile()) return;
  // Node's own takes the part that a full disk accepts for the whole.
  stdout._write = (chunk: Buffer, _encoding, done): void => {
    try {
      writeFileSync(stdout.fd, chunk);
    } catch (error) {
      return done(error as Error);
    }
    done();
  };
}

export function columns(rows: string[][]): string {
  const widths: number[] = [];
  for (const row of rows) row.forEach((cell, index) => (widths[index] = Math.max(widths[index] ?? 0, cell.length)));
  return rows
    .map((row) =>
      row
        .map((cell, index) => cell.padEnd(widths[index] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

export function indent(text: string, prefix = '  '): string {
  return text.replace(/^/gm, prefix);
}
