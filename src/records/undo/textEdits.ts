export interface TextEdit {
  oldText: string;
  newText: string;
  all: boolean;
}

/** Why the outcome of a call can't be worked out, in words for the user. */
export class Unpredictable extends Error {}

/** Stops a prediction that has used up its time, or whose text has outgrown what can be shown. */
export type Budget = (length?: number) => void;

export function toLineFeeds(text: string): string {
  return text.replaceAll('\r\n', '\n');
}

/** Each edit replaces its first exact match, or else, with `loose`, the first lines that match but for their indent. */
export function applyEdits(text: string, edits: TextEdit[], loose: boolean, budget: Budget): string {
  return edits.reduce((current, { oldText, newText, all }, index) => {
    budget(current.length);
    if (all && oldText !== '' && current.includes(oldText)) {
      const parts = current.split(oldText);
      budget(parts.length * newText.length);
      return parts.join(newText);
    }
    const at = current.indexOf(oldText);
    if (at !== -1) return current.slice(0, at) + newText + current.slice(at + oldText.length);
    const edited = loose
      ? replaceLines(current.split('\n'), oldText.split('\n'), newText.split('\n'), budget)
      : undefined;
    if (edited !== undefined) return edited;
    const which = edits.length > 1 ? ` of edit ${index + 1}` : '';
    throw new Unpredictable(`The old text${which} is not in the file, so the call will probably fail.`);
  }, text);
}

/** The first place where `wanted` lies in `lines`, or -1. */
function indexOfLines(lines: string[], wanted: string[], budget: Budget): number {
  for (let at = 0; at + wanted.length <= lines.length; at++) {
    if (lines[at] !== wanted[0]) continue;
    budget();
    if (wanted.every((line, offset) => line === lines[at + offset])) return at;
  }
  return -1;
}

// Indents as the official filesystem server does, so that the preview is what it will write.
function replaceLines(lines: string[], oldLines: string[], newLines: string[], budget: Budget): string | undefined {
  const trimmed = (list: string[]): string[] => list.map((line) => line.trim());
  const at = indexOfLines(trimmed(lines), trimmed(oldLines), budget);
  if (at === -1) return undefined;
  const depth = (line = ''): number => line.length - line.trimStart().length;
  const indent = lines[at]?.slice(0, depth(lines[at])) ?? '';
  budget(indent.length * newLines.length);
  const indented = newLines.map((line, index) => {
    if (index === 0) return indent + line.trimStart();
    if (depth(line) === 0 || depth(oldLines[index]) === 0) return line;
    return indent + ' '.repeat(Math.max(0, depth(line) - depth(oldLines[index]))) + line.trimStart();
  });
  return [...lines.slice(0, at), ...indented, ...lines.slice(at + oldLines.length)].join('\n');
}
