import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import { PosternError } from '../base/errors.ts';
import { count, formatBytes } from '../base/text.ts';
import { fitting, MAX_TEXT } from './answers.ts';
import { missing, type Folders } from './folders.ts';
import { FILE, READS, takes, type WorkspaceTool } from './tool.ts';

const MAX_FILE_BYTES = 32 * 1024 ** 2;

export function readTools(folders: Folders): WorkspaceTool[] {
  const line = (description: string): Record<string, unknown> => ({ type: 'integer', minimum: 1, description });
  return [
    {
      definition: {
        name: 'read_file',
        title: 'Read File',
        description: 'Reads a text file, with line numbers. A long one is cut, and the answer says where to go on.',
        inputSchema: takes({ path: FILE }, 'path'),
        annotations: READS,
      },
      run: ({ path }: { path: string }) => numberedLines(folders, path),
    },
    {
      definition: {
        name: 'read_range',
        title: 'Read Lines',
        description: 'Reads some lines of a text file, with their numbers.',
        inputSchema: takes(
          {
            path: FILE,
            start: line('The first line, from 1.'),
            end: line('The last line. By default, as many as fit.'),
          },
          'path',
          'start',
        ),
        annotations: READS,
      },
      run: ({ path, start, end }: { path: string; start: number; end?: number }) =>
        numberedLines(folders, path, start, end),
    },
  ];
}

export function numberedLines(folders: Folders, path: string, start = 1, end = Infinity): string {
  const file = folders.resolve(path);
  const name = folders.show(file);
  const bytes = readTextBytes(file, name);
  const lines = new TextDecoder().decode(bytes).split(/\r?\n/);
  if (lines.at(-1) === '') lines.pop();
  if (lines.length === 0) return `${name} is empty.`;
  const last = Math.min(end, lines.length);
  if (start > last) {
    const message = `${name} has ${count(lines.length, 'line')}, and the range holds none of them.`;
    throw new PosternError('invalid_arguments', message, 'Give a start within the file, and an end at or after it.');
  }
  const rows = fitting(
    lines.slice(start - 1, Math.min(last, start + MAX_TEXT)).map((row, at) => `${start + at}\t${row}`),
  );
  const next = start + rows.length;
  const more = next <= last ? [`\nThere is more: call read_range with start ${next}.`] : [];
  const note = isUtf8(bytes) ? '' : '. It is not UTF-8, so some characters are shown as \ufffd';
  return [`${name}, lines ${start}-${next - 1} of ${lines.length}${note}`, ...rows, ...more].join('\n');
}

/** The bytes of an ordinary file that holds text. `file` has been through `Folders.resolve`. */
export function readTextBytes(file: string, name: string): Buffer {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) throw missing(name);
  if (!stats.isFile()) {
    const what = stats.isDirectory() ? 'a folder' : 'not an ordinary file';
    throw new PosternError('invalid_arguments', `${name} is ${what}.`, 'Find a file with list_files.');
  }
  if (stats.size > MAX_FILE_BYTES) {
    const message = `${name} has ${formatBytes(stats.size)}, and the limit is ${formatBytes(MAX_FILE_BYTES)}.`;
    throw new PosternError('limit_exceeded', message, 'Search it with grep_text.');
  }
  const bytes = readFileSync(file);
  if (!bytes.includes(0)) return bytes;
  throw new PosternError('unsupported', `${name} is binary, or UTF-16.`, 'Only UTF-8 text can be read or patched.');
}

/** The text of a manifest or a guide that we look for ourselves. Nothing if it is missing, secret or out of bounds. */
export function readIfThere(folders: Folders, path: string): string | undefined {
  try {
    if (!statSync(path, { throwIfNoEntry: false })) return undefined;
    const file = folders.resolve(path);
    return file !== path && folders.hides(file) ? undefined : new TextDecoder().decode(readTextBytes(file, path));
  } catch {
    return undefined;
  }
}
