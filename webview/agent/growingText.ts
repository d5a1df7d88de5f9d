import { markdownTokens, type Token } from '../ui/markdownTokens.ts';

/** An open end of up to this many characters is parsed again with every piece. */
const SHORT = 2000;
/** A longer one, such as a long listing, only once it has grown by this share. */
const GROWTH = 0.1;

/** Markdown that arrives in pieces, parsed in linear time. */
export interface GrowingText {
  /** Runs of blocks that no later piece can change. */
  settled: Token[][];
  /** The blocks after them, and their source. */
  open: Token[];
  source: string;
  /** What has come since, and is not parsed yet. */
  rest: string;
}

export const NO_TEXT: GrowingText = { settled: [], open: [], source: '', rest: '' };

export function grow(text: GrowingText, piece: string, parse = markdownTokens): GrowingText {
  const rest = text.rest + piece;
  if (text.source.length > SHORT && rest.length < text.source.length * GROWTH) return { ...text, rest };

  const source = text.source + rest;
  const tokens = parse(source);
  const lineStarts = [0, ...Array.from(source.matchAll(/\r\n?|\n/g), (end) => end.index + end[0].length)];
  // It takes two whole lines to be sure that a block starts: the second can still make or unmake a table.
  const cut = tokens.findLastIndex(({ level, map }) => level === 0 && map && map[0] + 2 < lineStarts.length);
  if (cut <= 0) return { settled: text.settled, open: tokens, source, rest: '' };
  return {
    settled: [...text.settled, tokens.slice(0, cut)],
    open: tokens.slice(cut),
    source: source.slice(lineStarts[tokens[cut]!.map![0]]),
    rest: '',
  };
}
