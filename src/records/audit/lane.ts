import {
  appendFileSync,
  closeSync,
  fstatSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { errnoOf } from '../../base/errors.ts';
import { makePrivateFolder, PRIVATE_FILE } from '../../base/home.ts';
import { unlessMissing } from '../missing.ts';
import { mayBeAlive } from '../owner.ts';
import { follows, FORMAT, link, parseLine, seedOf, statedHash } from './chain.ts';
import { FREE, type Head, type LaneListing, type Layout } from './layout.ts';

/** A head is overwritten in place with one write, so every head has the same length. */
const HEAD_LENGTH = 256;

export interface Line {
  json: string;
  time: string;
}

/** The right to append to one lane. Lines are written before the head, so a kill leaves them ahead of it at worst. */
export class Lane {
  private readonly headFd: number;
  private fd: number | undefined;

  private constructor(
    private readonly layout: Layout,
    readonly lane: number,
    private readonly owner: string,
    private head: Head,
  ) {
    this.headFd = openSync(layout.headFile(lane), 'r+');
  }

  /** Takes the first lane that no living process holds, or else starts one. */
  static claim(layout: Layout, owner: string): Lane {
    makePrivateFolder(layout.lines);
    makePrivateFolder(layout.heads);
    const lanes = layout.lanes();
    for (const listing of lanes) {
      const lane = Lane.takeOver(layout, listing, owner);
      if (lane) return lane;
    }
    const highest = [...lanes, ...layout.segments()].reduce((most, { lane }) => Math.max(most, lane), 0);
    for (let lane = highest + 1; ; lane++) {
      const head = emptyHead(layout, lane, 1);
      try {
        writeFileSync(layout.headFile(lane), headText(head), { flag: 'wx', mode: PRIVATE_FILE });
      } catch (error) {
        if (errnoOf(error) === 'EEXIST') continue;
        // A full disk makes the file and refuses its content, and each new attempt would leave another.
        rmSync(layout.headFile(lane), { force: true });
        throw error;
      }
      writeFileSync(layout.ownerFile(lane, owner), '', { mode: PRIVATE_FILE });
      return new Lane(layout, lane, owner, head);
    }
  }

  static takeOver(layout: Layout, { lane, owner: holder }: LaneListing, owner: string): Lane | undefined {
    if (!holder || (holder !== FREE && holder !== owner && mayBeAlive(holder))) return undefined;
    const won = unlessMissing(() => {
      renameSync(layout.ownerFile(lane, holder), layout.ownerFile(lane, owner));
      return true;
    });
    if (!won) return undefined;
    const head = layout.readHead(lane);
    if (!head) {
      renameSync(layout.ownerFile(lane, owner), layout.ownerFile(lane, holder));
      return undefined;
    }
    const taken = new Lane(layout, lane, owner, head);
    try {
      taken.catchUp(holder !== FREE);
      return taken;
    } catch (error) {
      taken.abandon();
      throw error;
    }
  }

  get bytes(): number {
    return this.head.bytes;
  }

  /** False once someone else has removed, replaced or resized the file: what we wrote next might be lost. */
  isIntact(): boolean {
    if (this.fd === undefined) return true;
    const { nlink, size } = fstatSync(this.fd);
    return nlink > 0 && size === this.head.bytes;
  }

  append(lines: Line[]): void {
    this.moveHead(this.write(lines));
  }

  private write(lines: Line[]): Head {
    const head = { ...this.head };
    let text = '';
    for (const { json, time } of lines) {
      const { line, hash } = link(head.hash, json);
      text += line;
      advance(head, hash, time);
    }
    const bytes = Buffer.from(text);
    this.fd ??= openSync(this.path, 'a', PRIVATE_FILE);
    try {
      for (let written = 0; written < bytes.length;) written += writeSync(this.fd, bytes, written);
    } catch (error) {
      // A full disk takes part of a line.
      truncateSync(this.path, head.bytes);
      throw error;
    }
    head.bytes += bytes.length;
    return head;
  }

  /** Ends the segment with a line that marks its end and tells readers which times it covers. */
  seal(): void {
    const { from, to } = this.head;
    this.write([{ json: JSON.stringify({ v: FORMAT, kind: 'seal', from, to }), time: to }]);
    this.startNextSegment();
  }

  release(): void {
    this.abandon();
    unlessMissing(() =>
      renameSync(this.layout.ownerFile(this.lane, this.owner), this.layout.ownerFile(this.lane, FREE)),
    );
  }

  /** Lets go as a killed process does, so that whoever comes next looks for unfinished work. */
  abandon(): void {
    this.closeSegment();
    closeSync(this.headFd);
  }

  private get path(): string {
    return this.layout.segment(this.lane, this.head.segment).path;
  }

  /** Adopts what a killed writer left past the head. Any other difference stays in the file for `verify` to find. */
  private catchUp(interrupted: boolean): void {
    if ((statSync(this.path, { throwIfNoEntry: false })?.size ?? 0) === this.head.bytes) return;
    const content = unlessMissing(() => readFileSync(this.path)) ?? Buffer.alloc(0);
    const head = { ...this.head };
    const lines = content.subarray(head.bytes).toString().split('\n').slice(0, -1);
    let sound = interrupted && (head.bytes === 0 || content[head.bytes - 1] === 0x0a);
    let sealed = false;
    for (const line of lines) {
      sound &&= follows(head.hash, line);
      if (!sound) break;
      const { kind, time } = parseLine(line) ?? {};
      advance(head, statedHash(line) ?? '', typeof time === 'string' ? time : head.to);
      sealed = kind === 'seal';
    }
    const whole = content.lastIndexOf(0x0a) + 1;
    if (whole < content.length) {
      if (sound) truncateSync(this.path, whole);
      else appendFileSync(this.path, '\n');
    }
    head.bytes = statSync(this.path, { throwIfNoEntry: false })?.size ?? 0;
    if (sealed) this.startNextSegment();
    else this.moveHead(head);
  }

  private startNextSegment(): void {
    this.closeSegment();
    this.moveHead(emptyHead(this.layout, this.lane, this.head.segment + 1));
  }

  private moveHead(head: Head): void {
    this.head = head;
    writeSync(this.headFd, headText(head), 0);
  }

  private closeSegment(): void {
    if (this.fd !== undefined) closeSync(this.fd);
    this.fd = undefined;
  }
}

function emptyHead(layout: Layout, lane: number, segment: number): Head {
  return { version: FORMAT, segment, bytes: 0, hash: seedOf(layout.segment(lane, segment).name), from: '', to: '' };
}

function headText(head: Head): string {
  return `${JSON.stringify(head).padEnd(HEAD_LENGTH - 1)}\n`;
}

function advance(head: Head, hash: string, time: string): void {
  head.hash = hash;
  if (!head.from || time < head.from) head.from = time;
  if (time > head.to) head.to = time;
}
