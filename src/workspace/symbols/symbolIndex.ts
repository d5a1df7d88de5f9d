import { lstatSync, readFileSync } from 'node:fs';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { abortError } from '../../base/abort.ts';
import { stampOf, statsOf } from '../../base/fileStamp.ts';
import { remoteness } from '../answers.ts';
import type { Folders } from '../folders.ts';
import type { Ripgrep } from '../ripgrep.ts';
import { Changes } from './changes.ts';
import { syntaxOf } from './languages.ts';
import { Names, type FileSymbols } from './names.ts';
import type { Parsers } from './parse.ts';

export const MAX_SOURCE_BYTES = 1024 ** 2;
/** With more files than this waiting, asking ripgrep which of them matter is quicker than parsing them all. */
const FEW_FILES = 20;
/** A file written this recently could be written again without its times changing. */
const UNSETTLED_MS = 2000;
const IDLE_MS = 20;

export interface Indexed {
  file: string;
  /** As answers show it. */
  path: string;
  remoteness: number;
  stamp?: string;
  /** Absent while the file waits to be parsed, and when it can't be. */
  symbols?: FileSymbols;
}

/** The symbols of every source file. It fills in the background, and a question first catches up with the disk. */
export class SymbolIndex {
  readonly files = new Map<string, Indexed>();
  readonly names = new Names();
  private readonly waiting = new Set<string>();
  private ignored = new Set<string>();
  private listed = false;
  private turn: Promise<unknown> = Promise.resolve();
  private filling = false;

  /** The background work gives way while `isBusy`. */
  constructor(
    private readonly folders: Folders,
    private readonly ripgrep: Ripgrep,
    private readonly parsers: Parsers,
    private readonly isBusy: () => boolean,
    private readonly changes = new Changes(folders.scopes(undefined)),
  ) {}

  /** Whether a file has been left out for its size or its syntax. */
  isSkipped({ file, symbols }: Indexed): boolean {
    return !symbols && !this.waiting.has(file);
  }

  /** Answers from an index in which every file that holds `word`, in any case, is up to date. */
  about<T>(word: string, signal: AbortSignal, answer: () => T): Promise<T> {
    return this.question(async () => {
      const needed =
        this.waiting.size <= FEW_FILES
          ? [...this.waiting]
          : await this.ripgrep.files(this.folders.scopes(undefined), ['-i', '-F', '-e', word], signal);
      await this.parseAll(needed, signal, Infinity);
      return answer();
    });
  }

  /** Answers once the wanted files are parsed or the time is up, whichever is first. */
  within<T>(ms: number, wanted: (file: string) => boolean, signal: AbortSignal, answer: () => T): Promise<T> {
    return this.question(async () => {
      const rank = (file: string): number => this.files.get(file)!.remoteness;
      const needed = [...this.waiting].filter(wanted).sort((a, b) => rank(a) - rank(b));
      await this.parseAll(needed, signal, performance.now() + ms);
      return answer();
    });
  }

  private question<T>(work: () => Promise<T>): Promise<T> {
    const answered = this.turn.then(() => this.catchUp()).then(work);
    this.turn = answered.catch(() => undefined);
    // A grammar that fails to load fails the next question that needs it.
    this.turn.then(() => this.fill()).catch(() => undefined);
    return answered;
  }

  private async catchUp(): Promise<void> {
    const touched = await this.changes.take();
    const wasListed = this.listed;
    let news = false;
    for (const path of touched ?? []) {
      const stats = statsOf(path, lstatSync);
      if (this.files.has(path)) {
        if (stats?.isFile()) this.expire(path);
        else this.forget(path);
      }
      if (!stats || this.files.has(path) || this.ignored.has(path)) continue;
      news ||= stats.isDirectory() || (stats.isFile() && syntaxOf(path) !== undefined);
    }
    if (wasListed && touched && !news) return;
    this.listed = false;
    const unseen = await this.list();
    if (unseen || !touched || !wasListed) {
      for (const [file, { stamp }] of this.files) {
        if (!this.waiting.has(file) && stamp !== stampOf(statsOf(file, lstatSync))) this.expire(file);
      }
    }
    this.listed = true;
  }

  /** True if some folder was not being watched. */
  private async list(): Promise<boolean> {
    const scopes = this.folders.scopes(undefined);
    let survey = await this.ripgrep.survey(scopes);
    const unseen = this.changes.cover(survey.ignored);
    if (unseen) survey = await this.ripgrep.survey(scopes);
    this.ignored = survey.ignored;
    const sources = new Set(survey.files.filter(syntaxOf));
    for (const file of this.files.keys()) if (!sources.has(file)) this.forget(file);
    for (const file of sources) if (!this.files.has(file)) this.expire(file);
    return unseen;
  }

  private expire(file: string): void {
    const path = this.folders.show(file);
    this.files.set(file, { file, path, remoteness: remoteness(path), stamp: undefined, symbols: undefined });
    this.waiting.add(file);
  }

  private forget(file: string): void {
    this.files.delete(file);
    this.waiting.delete(file);
  }

  private async parseAll(files: string[], signal: AbortSignal, deadline: number): Promise<void> {
    for (const file of files) {
      if (signal.aborted) throw abortError(signal);
      if (performance.now() > deadline) return;
      if (this.waiting.has(file)) await this.parse(file);
    }
  }

  private async fill(): Promise<void> {
    if (this.filling) return;
    this.filling = true;
    try {
      for (const file of this.waiting) {
        while (this.isBusy()) await sleep(IDLE_MS, undefined, { ref: false });
        await this.parse(file);
      }
    } finally {
      this.filling = false;
    }
  }

  private async parse(file: string): Promise<void> {
    await nextTurn();
    const outline = await this.parsers.for(syntaxOf(file)!);
    if (!this.waiting.delete(file)) return;
    const entry = this.files.get(file)!;
    const stats = statsOf(file, lstatSync);
    entry.stamp = stats && Date.now() - stats.ctimeMs > UNSETTLED_MS ? stampOf(stats) : undefined;
    if (!stats?.isFile() || stats.size > MAX_SOURCE_BYTES) return;
    try {
      const found = outline(new TextDecoder().decode(readFileSync(file)));
      entry.symbols = found && this.names.pack(found);
    } catch {
      // It can't be read, so answers count it as skipped.
    }
  }
}
