import { gitNames, headerNames, unquote, type Names } from './names.ts';

export interface Hunk {
  /** The line that the header claims, from 1. */
  start?: number;
  /** In place of a line number: a line that comes before the hunk. */
  landmark?: string;
  atEnd?: boolean;
  /** Each starts with a space, `-`, `+` or `\`. */
  rows: string[];
}

/** What a patch does to one file. With no `from` it is created, with no `to` deleted, and with two names moved. */
export interface FilePatch {
  from?: string;
  to?: string;
  copy?: boolean;
  executable?: boolean;
  hunks: Hunk[];
  /** Why this part can't be applied to any text. */
  fault?: string;
}

/** The name of the file in a patch that has hunks but no header. */
export const UNNAMED = '';

const ENVELOPE = /^\*\*\* (Add File|Update File|Delete File|Move to): (.+)/;
const HUNK_HEADER = /^@@+ *-(\d+)(?:,(\d+))?(?: +\+\d+(?:,(\d+))?)?/;
const BETWEEN_HUNKS = /^(\s*$|```|~~~|Index: |={3}|diff |Only in |\*{3} |\.{3}|<\/|EOF\b)/;
const EXTENDED = /^(new file mode|deleted file mode|new mode|(?:rename|copy) (?:from|to)) (.+)/;

/**
 * Reads a unified, Git or `*** Begin Patch` patch as models write it: counts may be wrong or missing, context may
 * lack its space, and prose or a code fence may surround it. Never throws.
 */
export function parsePatch(text: string): FilePatch[] {
  // Where only some lines end in CR, the CRs belong to the files.
  const lines = text.replace(/^\ufeff/, '').split(/(?<!\r)\n/.test(text) ? '\n' : '\r\n');
  return new Reader(lines, text.includes('*** Begin Patch')).read();
}

/** Every file that a patch names, as it spells them. Empty for any other text. */
export function patchPaths(text: string): string[] {
  if (!text.includes('\n+++ ') && !text.includes('diff --git ') && !text.includes('*** Begin Patch')) return [];
  return [...new Set(parsePatch(text).flatMap(({ from, to }) => [from || [], to || []].flat()))];
}

class Reader {
  private readonly files: FilePatch[] = [];
  private file: FilePatch | undefined;
  private hunk: Hunk | undefined;
  /** Whether `---` and `+++` may still follow for the file that `diff --git` began. */
  private inGitHeader = false;
  /** Lines without a mark. They are context if a marked line follows, and otherwise not part of the patch. */
  private unmarked: string[] = [];
  private left = { old: NaN, new: NaN };

  constructor(
    private readonly lines: string[],
    private readonly envelope: boolean,
  ) {}

  read(): FilePatch[] {
    for (let at = 0; at < this.lines.length; at++) {
      const raw = this.lines[at]!;
      const line = raw.trimEnd();
      if (this.envelope && line.startsWith('*** ')) this.envelopeLine(line);
      else if (line.startsWith('diff --git ')) {
        const { from, to } = gitNames(line.slice(11));
        this.begin({ from, to });
        this.inGitHeader = true;
      } else if (this.isHeader(at)) this.header(headerNames(line.slice(4), this.lines[++at]!.slice(4)));
      else if (line.startsWith('@@')) this.beginHunk(line);
      else if (line.startsWith('Binary files ') || line === 'GIT binary patch') this.binary();
      else if (this.inGitHeader && !/^[-+]/.test(line)) this.extendedHeader(line);
      else if (raw === '-- ' && this.left.old === 0 && this.left.new === 0) this.endFile();
      else if (this.file) this.row(raw);
    }
    this.endFile();
    return this.files;
  }

  private isHeader(at: number): boolean {
    const [first = '', second = '', third = ''] = this.lines.slice(at, at + 3);
    if (!first.startsWith('--- ') || !second.startsWith('+++ ')) return false;
    const { from, to, prefixed } = headerNames(first.slice(4), second.slice(4));
    if (from === '' || to === '' || (!from && !to)) return false;
    const plain = prefixed || !from || !to;
    if (!this.hunk) return plain || from === to || third.startsWith('@@');
    // Within a hunk, these may be a removed `-- a` and an added `++ b`.
    const counted = this.left.old === 1 && this.left.new === 1;
    return plain || (third.startsWith('@@') && (from === to || !counted));
  }

  private header({ from, to, prefixed }: Names): void {
    const { file } = this;
    const same = file && (!from || from === file.from) && (!to || to === file.to);
    if (this.inGitHeader && same) Object.assign(file, { from, to });
    // `diff -u file.orig file` names one file twice.
    else this.begin({ from: from && to && !prefixed ? to : from, to });
    this.inGitHeader = false;
  }

  private extendedHeader(line: string): void {
    const file = this.file!;
    const [, key = '', value = ''] = EXTENDED.exec(line) ?? [];
    if (key === 'new file mode') file.from = undefined;
    if (key === 'deleted file mode') file.to = undefined;
    if (key.endsWith(' from')) file.from = unquote(value);
    if (key.endsWith(' to')) file.to = unquote(value);
    if (key.startsWith('copy')) file.copy = true;
    if (key.startsWith('new')) file.executable = value.endsWith('755');
    if (/^(new|index) .* 1[26]0000$/.test(line)) file.fault = 'Links and submodules are not supported.';
  }

  private binary(): void {
    if (!this.inGitHeader) this.begin({ from: UNNAMED, to: UNNAMED });
    this.file!.fault = 'Binary patches are not supported.';
  }

  private envelopeLine(line: string): void {
    const [, verb, name = ''] = ENVELOPE.exec(line) ?? [];
    const path = name.trim();
    if (verb === 'Move to' && this.file) this.file.to = path;
    else if (verb)
      this.begin({ from: verb === 'Add File' ? undefined : path, to: verb === 'Delete File' ? undefined : path });
    else if (line === '*** End of File' && this.hunk) this.hunk.atEnd = true;
    else if (line === '*** End Patch') this.endFile();
  }

  private begin(names: Pick<FilePatch, 'from' | 'to'>): void {
    this.endFile();
    this.files.push((this.file = { ...names, hunks: [] }));
  }

  private beginHunk(line: string): void {
    if (!this.file) this.begin({ from: UNNAMED, to: UNNAMED });
    this.endHunk();
    const [numbered, start, old = '1', added = '1'] = HUNK_HEADER.exec(line) ?? [];
    const landmark = line.replace(/^@@+(.*?@@)?/, '').trim();
    this.hunk = numbered ? { start: Number(start), rows: [] } : { landmark: landmark || undefined, rows: [] };
    if (numbered) this.left = { old: Number(old), new: Number(added) };
    this.file!.hunks.push(this.hunk);
    this.inGitHeader = false;
  }

  private row(line: string): void {
    if (!/^([-+ ]|\\ )/.test(line)) return void this.unmarked.push(line);
    const earlier = this.hunk ? this.unmarked : [];
    if (!this.hunk) this.beginHunk('@@');
    const hunk = this.hunk!;
    for (const row of [...earlier.map((text) => ` ${text}`), line]) {
      hunk.rows.push(row);
      if (row[0] === ' ' || row[0] === '-') this.left.old--;
      if (row[0] === ' ' || row[0] === '+') this.left.new--;
    }
    this.unmarked = [];
  }

  private endHunk(): void {
    const { file, hunk, unmarked } = this;
    const stray = unmarked.find((line) => line.trim() !== '');
    if (file && file.from === undefined && stray && !stray.startsWith('```') && this.left.new !== 0) {
      file.fault = 'Each line of a new file must start with "+".';
    }
    // Lines that follow a hunk with no gap are a part of it that lost its marks. As context, they must be in the file.
    if (hunk && (this.left.old !== 0 || this.left.new !== 0)) {
      const gap = unmarked.findIndex((line) => BETWEEN_HUNKS.test(line));
      for (const line of unmarked.slice(0, gap === -1 ? undefined : gap)) hunk.rows.push(` ${line}`);
    }
    if (hunk && this.envelope && !hunk.landmark && hunk.rows.every((row) => row[0] === '+')) hunk.atEnd = true;
    this.hunk = undefined;
    this.unmarked = [];
    this.left = { old: NaN, new: NaN };
  }

  private endFile(): void {
    this.endHunk();
    this.file = undefined;
    this.inGitHeader = false;
  }
}
