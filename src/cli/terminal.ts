import { Writable } from 'node:stream';
import { revealHidden } from '../base/text.ts';

/** Questions go to standard error, so that the result can still be piped. */
export function hasTerminal(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}

export function say(text: string): void {
  process.stderr.write(`${revealHidden(text)}\n`);
}

/** Resolves to nothing when input ends or the signal fires. */
export async function askLine(
  question: string,
  signal: AbortSignal,
  { hidden = false, initial = '' } = {},
): Promise<string | undefined> {
  const { createInterface } = await import('node:readline');
  if (signal.aborted || process.stdin.readableEnded) return undefined;
  const prompt = revealHidden(question);
  const output = hidden ? new Writable({ write: (_chunk, _encoding, done) => done() }) : process.stderr;
  const reader = createInterface({ input: process.stdin, output, terminal: true, signal });
  if (hidden) process.stderr.write(prompt);
  // The reader swallows Ctrl+C, which should end the command here as anywhere else.
  reader.on('SIGINT', () => process.emit('SIGINT'));
  const answer = await new Promise<string | undefined>((resolve) => {
    reader.on('close', () => resolve(undefined));
    reader.question(prompt, resolve);
    reader.write(initial);
  });
  reader.close();
  if (hidden || answer === undefined) process.stderr.write('\n');
  return answer;
}

export async function confirm(question: string, signal: AbortSignal): Promise<boolean> {
  return /^y(es)?$/i.test((await askLine(`${question} [y/N] `, signal))?.trim() ?? '');
}
