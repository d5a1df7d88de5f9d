import { printParseErrorCode, visit } from 'jsonc-parser';
import type { FieldError } from '../../../src/base/errors.ts';

/** What the user typed where it is not yet a value. It stands in the value's place, so nothing stale can be sent. */
export class Unreadable {
  constructor(
    readonly text: string,
    readonly problem: string,
  ) {}
}

const NUMBER = /^([+-]?)(?=\.?\d)(\d*)\.?(\d*)(?:e([+-]?\d+))?$/i;
const MAX_NESTING = 200;

/** Equal for two spellings of one number. */
function normalNumber(text: string): string | undefined {
  const [found, sign, whole = '', fraction = '', exponent = '0'] = NUMBER.exec(text) ?? [];
  if (!found) return undefined;
  const digits = (whole + fraction).replace(/^0+/, '');
  const significant = digits.replace(/(?<!0)0+$/, '');
  const scale = Number(exponent) - fraction.length + digits.length - significant.length;
  return significant ? `${sign === '-' ? '-' : ''}${significant}e${scale}` : '0';
}

function roundingProblem(text: string): string | undefined {
  const sent = String(Number(text));
  if (normalNumber(text) === normalNumber(sent)) return undefined;
  return `${text} can't be sent exactly: it would become ${JSON.stringify(Number(text))}.`;
}

export function readNumber(typed: string): number | Unreadable | undefined {
  const text = typed.trim();
  if (!text) return undefined;
  const problem = NUMBER.test(text) ? roundingProblem(text) : 'Enter a number, such as 12 or 0.5.';
  return problem ? new Unreadable(typed, problem) : Number(text);
}

/** Strict JSON, refused where parsing would drop or round something that was typed. */
export function readJson(typed: string): unknown {
  const text = typed.replace(/^\uFEFF/, '');
  if (!text.trim()) return undefined;
  const keys: Array<Set<string>> = [];
  const refuse = (line: number, problem: string): never => {
    throw new SyntaxError(`Line ${line + 1}: ${problem}`);
  };
  const enter = (_offset: number, _length: number, line: number): void => {
    if (keys.push(new Set()) > MAX_NESTING) refuse(line, `more than ${MAX_NESTING} levels of nesting.`);
  };
  try {
    visit(
      text,
      {
        onObjectBegin: enter,
        onArrayBegin: enter,
        onObjectEnd: () => void keys.pop(),
        onArrayEnd: () => void keys.pop(),
        onObjectProperty(key, _offset, _length, line) {
          if (keys.at(-1)?.has(key)) refuse(line, `the key "${key}" appears twice.`);
          keys.at(-1)?.add(key);
        },
        onLiteralValue(value, offset, length, line) {
          const problem = typeof value === 'number' && roundingProblem(text.slice(offset, offset + length));
          if (problem) refuse(line, problem);
        },
        onError(code, _offset, _length, line) {
          const words = printParseErrorCode(code)
            .replace(/\B[A-Z]/g, ' $&')
            .toLowerCase();
          refuse(line, `${words}.${words === 'invalid symbol' ? ' In JSON, text and keys go in double quotes.' : ''}`);
        },
      },
      { disallowComments: true },
    );
    return JSON.parse(text);
  } catch (error) {
    return new Unreadable(typed, (error as SyntaxError).message);
  }
}

export function pointerTo(parent: string, key: string | number): string {
  return `${parent}/${String(key).replaceAll('~', '~0').replaceAll('/', '~1')}`;
}

export function unreadableFields(value: unknown, path = ''): FieldError[] {
  if (value instanceof Unreadable) return [{ path, message: value.problem }];
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, child]) => unreadableFields(child, pointerTo(path, key)));
}
