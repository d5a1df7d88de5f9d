import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { abortable } from '../base/abort.ts';
import { typedPath } from '../base/home.ts';
import { decodeText } from '../base/utf8.ts';

export function pathOption(value: unknown): string | undefined {
  return typeof value === 'string' ? typedPath(value) : undefined;
}

/** The text of the file that follows an `@`. `-` is standard input. */
export async function readAtFile(file: string, signal: AbortSignal): Promise<string> {
  return decodeText(await (file === '-' ? abortable(buffer(process.stdin), signal) : readFile(typedPath(file))));
}
