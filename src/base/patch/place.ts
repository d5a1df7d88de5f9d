import { oneLine } from '../text.ts';
import type { Hunk } from './parse.ts';

/** Why a patch can't be applied to a text, in words for whoever wrote it. */
export class PatchMisfit extends Error {}

/** A hunk and the lines of the old text that it covers, from 0. */
export interface Placed {
  hunk: Hunk;
  at: number;
  end: number;
}

const MAX_NAMED_PLACES = 8;

/**
 * Finds each hunk by its text. A line number only chooses between places that fit equally, and then only when it is
 * exact. `pace` is called now and then, and may throw to stop a long search.
 */
export function placeHunks(lines: string[], hunks: Hunk[], pace: () => void): Placed[] {
  const placed: Placed[] = [];
  const trimmed = lines.map((line) => line.trimEnd());
  let drift = 0;
  let after = 0;
  for (const [index, hunk] of hunks.entries()) {
    const misfit = (why: string): PatchMisfit => new PatchMisfit(`Hunk ${index + 1} ${why}`);
    const old = hunk.rows.filter((row) => /^[ -]/.test(row)).map(contentOf);
    pace();
    if (hunk.landmark) after = landmarkEnd(trimmed, hunk.landmark, after) ?? after;
    if (hunk.rows.every((row) => row[0] === ' ')) continue;

    let places: number[];
    if (old.length === 0) {
      const at = lines.length === 0 || hunk.atEnd ? lines.length : hunk.start;
      // Once a hunk has shown the numbers to be off, a number alone places nothing.
      if (at === undefined || at > lines.length || (drift !== 0 && !hunk.atEnd))
        throw misfit('has no context lines to say where it goes. Add some.');
      places = [at];
    } else {
      const loose = old.map((line) => line.trimEnd());
      const found = occurrences(trimmed, loose, pace);
      // Models take a file's last line end for one more blank line.
      if (found.length === 0 && old.length > 1 && hunk.rows.at(-1)?.trim() === '') {
        const last = lines.length - old.length + 1;
        if (loose.slice(0, -1).every((line, offset) => line === trimmed[last + offset])) found.push(last);
      }
      if (found.length === 0) throw misfit(`does not fit the file. ${nearestMiss(trimmed, loose, pace)}`);
      const stated = hunk.start === undefined ? [] : [hunk.start - 1, hunk.start - 1 + drift];
      places = narrow(found, [
        (at) => stated.includes(at),
        (at) => hunk.atEnd === true && at + old.length === lines.length,
        (at) => at >= after - (hunk.landmark ? 1 : 0),
        inBlock(trimmed, hunk.landmark ? after - 1 : -1),
        // Last, since trailing spaces are what a writer most often loses.
        (at) => old.every((line, offset) => line === lines[at + offset]),
      ]);
    }
    if (places.length > 1) {
      const named = places.slice(0, MAX_NAMED_PLACES).map((at) => at + 1);
      throw misfit(
        `is ambiguous: it fits at lines ${named.join(', ')}${places.length > named.length ? ' and more' : ''}. ` +
          'Add context lines, or put the exact line number in its header.',
      );
    }
    const at = places[0]!;
    if (hunk.start !== undefined && old.length > 0) drift = at - (hunk.start - 1);
    after = at + old.length;
    placed.push({ hunk, at, end: after });
  }
  return placed;
}

export function contentOf(row: string): string {
  return row.slice(1).replace(/^\ufeff|\r$/g, '');
}

/** Applies each preference in turn, unless it would leave nothing. */
function narrow(places: number[], preferences: Array<(at: number) => boolean>): number[] {
  return preferences.reduce((left, prefers) => {
    const kept = left.length > 1 ? left.filter(prefers) : left;
    return kept.length > 0 ? kept : left;
  }, places);
}

function occurrences(lines: string[], wanted: string[], pace: () => void): number[] {
  const found: number[] = [];
  for (let at = lines.indexOf(wanted[0]!); at !== -1; at = lines.indexOf(wanted[0]!, at + 1)) {
    pace();
    if (wanted.every((line, offset) => line === lines[at + offset])) found.push(at);
  }
  return found;
}

function landmarkEnd(lines: string[], landmark: string, from: number): number | undefined {
  const found = lines.flatMap((line, at) => (at >= from && line.trimStart().startsWith(landmark) ? [at] : []));
  const places = narrow(found, [(at) => lines[at]!.trimStart() === landmark]);
  return places.length === 1 ? places[0]! + 1 : undefined;
}

/** Whether a place lies in the indented block that a line opens. */
function inBlock(lines: string[], opening: number): (at: number) => boolean {
  if (opening < 0) return () => true;
  const depth = lines[opening]!.search(/\S/);
  const end = lines.findIndex((line, at) => at > opening && line !== '' && line.search(/\S/) <= depth);
  return (at) => end === -1 || at < end;
}

/** Says what differs at the place where most of the hunk's lines agree. */
function nearestMiss(lines: string[], wanted: string[], pace: () => void): string {
  const offsets = new Map(wanted.map((line, offset) => [line.trim(), offset]));
  offsets.delete('');
  const votes = new Map<number, number>();
  let best: number | undefined;
  for (const [index, line] of lines.entries()) {
    const at = index - (offsets.get(line.trim()) ?? Infinity);
    if (at < 0) continue;
    pace();
    votes.set(at, (votes.get(at) ?? 0) + 1);
    if (best === undefined || votes.get(at)! > votes.get(best)!) best = at;
  }
  if (best === undefined) return `Its lines, such as "${oneLine(wanted.find(Boolean) ?? '')}", were not found.`;
  const offset = wanted.findIndex((line, index) => line !== lines[best + index]);
  const quoted = (line: string | undefined): string =>
    line === undefined ? 'ended' : JSON.stringify(line.slice(0, 200));
  return `At line ${best + offset + 1} the file has ${quoted(lines[best + offset])} where the patch has ${quoted(wanted[offset])}.`;
}
