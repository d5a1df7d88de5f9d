import callsSchema from '../../../media/schemas/calls.schema.json' with { type: 'json' };
import { messageOf } from '../../base/errors.ts';
import { isObject } from '../../base/json.ts';
import { parseJsonc, type ParsedJsonc, type SyntaxProblem } from '../../config/jsonc.ts';
import { faultsIn } from '../../config/jsoncFaults.ts';
import { readNamedFile } from '../../config/textFile.ts';
import { compilePattern, compileResultSchema } from './expectations.ts';
import type { CallEntry, CallsFile, SavedCall } from './types.ts';

const MAX_BYTES = 16 * 1024 * 1024;

/** Throws only when the file can't be read. */
export async function readCalls(file: string): Promise<CallsFile> {
  return parseCalls(file, await readNamedFile(file, MAX_BYTES));
}

/** Reads the text of a `*.mcp-calls.jsonc` file, which need not be saved. A file with nothing in it has no calls. */
export async function parseCalls(file: string, text: string): Promise<CallsFile> {
  const refused = (problems: SyntaxProblem[]): CallsFile => ({
    file,
    calls: [],
    problems: problems.map(({ line, message }) => ({ file, line, message })),
  });
  const parsed = parseJsonc(text);
  const { value, errors } = parsed;
  if (errors.length > 0 || value === undefined) return refused(errors);
  if (isObject(value) && typeof value.version === 'number' && value.version > 1) {
    return refused([{ line: parsed.lineOf(['version']), message: 'A newer Postern wrote this file. Update Postern.' }]);
  }
  const faults = await faultsIn(parsed, callsSchema, 'The file');
  if (faults.length > 0) return refused(faults);

  const calls = (value as { calls: CallEntry[] }).calls.map((entry, index) => located(entry, index, file, parsed));
  const unusable = (await Promise.all(calls.map(unusableExpectations))).flat();
  return unusable.length > 0 ? refused(unusable) : { file, calls, problems: [] };
}

function located(entry: CallEntry, index: number, file: string, parsed: ParsedJsonc): SavedCall {
  const { server, tool, name = tool, args = {}, expect = {} } = entry;
  const lines = Object.keys(expect).map((key) => [key, parsed.lineOf(['calls', index, 'expect', key])] as const);
  const line = parsed.lineOf(['calls', index]);
  return { name, server, tool, args, expect, file, line, index, expectLines: Object.fromEntries(lines) };
}

async function unusableExpectations({ expect, expectLines, line }: SavedCall): Promise<SyntaxProblem[]> {
  const problems: SyntaxProblem[] = [];
  const refuse = (key: keyof typeof expect, why: unknown): void =>
    void problems.push({ line: expectLines[key] ?? line, message: `"${key}" can't be used: ${messageOf(why)}.` });
  if (expect.matches !== undefined) await compilePattern(expect.matches).catch((error) => refuse('matches', error));
  if (expect.schema) await compileResultSchema(expect.schema).catch((error) => refuse('schema', error));
  if (expect.failure && Object.keys(expect).length > 1) {
    refuse('failure', 'a call that fails has no result for the other expectations');
  }
  return problems;
}
