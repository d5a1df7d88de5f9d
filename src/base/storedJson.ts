import { messageOf } from './errors.ts';

/** Parses what Postern stored. The parser's own message would quote the text, which may hold secrets. */
export function parseStored(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(faultIn(text, messageOf(error)));
  }
}

function faultIn(text: string, complaint: string): string {
  if (text.trim() === '') return 'it is empty';
  const position = /at position (\d+)/.exec(complaint)?.[1];
  if (complaint.includes('end of JSON input') || Number(position) === text.length) return 'it is cut off';
  return 'it is not plain JSON, with straight quotes and no comments or trailing commas';
}
