import { randomUUID } from 'node:crypto';
import { Pace } from '../../base/pace.ts';
import { inTurns } from '../../base/steps.ts';
import { decodeText } from '../../base/utf8.ts';
import { parseJsonc, type SyntaxProblem } from '../jsonc.ts';
import { skim } from '../skim.ts';

/** A large JSONC file with a short string in place of each object or array that is of no interest. */
export interface Outline {
  text: string;
  /** The first fault in what was left out. */
  error?: SyntaxProblem;
  /** Puts what was left out back into the outline, or into an edit of it. */
  restore(text: string): string;
}

/** Keeps what leads to one of `paths` or lies under it. Other work gets its turn throughout. */
export async function outlineOf(bytes: Buffer, paths: string[][]): Promise<Outline> {
  const onTheWay = (path: string[]): boolean =>
    paths.some((kept) => path.every((key, index) => index >= kept.length || key === kept[index]));
  const skimmed = await inTurns(skim(bytes, (path) => !onTheWay(path)));

  const mark = randomUUID();
  const leftOut: string[] = [];
  let { error } = skimmed;
  let text = '';
  let at = 0;
  const pace = new Pace();
  for (const { start, line, bytes: part } of error ? [] : skimmed.sections) {
    const source = decodeText(part);
    const fault = faultIn(source);
    error ??= fault && { ...fault, line: line + fault.line - 1 };
    text += `${decodeText(bytes.subarray(at, start), { keepBom: true })}"${mark} ${leftOut.push(source) - 1}"`;
    at = start + part.length;
    if (pace.isDue) await pace.rest();
  }
  const standIn = new RegExp(`"${mark} (\\d+)"`, 'g');
  return {
    text: text + decodeText(bytes.subarray(at), { keepBom: true }),
    error,
    restore: (edited) => edited.replace(standIn, (_all, index: string) => leftOut[Number(index)]!),
  };
}

/** The native parser is many times faster, but knows no comments and names no line. */
function faultIn(source: string): SyntaxProblem | undefined {
  try {
    JSON.parse(source);
    return undefined;
  } catch {
    return parseJsonc(source).errors[0];
  }
}
