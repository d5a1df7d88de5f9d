import { PosternError } from '../../base/errors.ts';
import { isObject } from '../../base/json.ts';
import { compileSchema, describeFields } from '../../base/schema.ts';
import { parseJsonc } from '../../config/jsonc.ts';
import { RUN_VERSION, type Change, type TaskResult, type Totals } from './types.ts';

type Score = Pick<TaskResult, 'name' | 'digest' | 'status' | 'steps' | 'inputTokens' | 'outputTokens'>;

/** What a comparison needs of a saved run. */
export interface SavedRun {
  model: string;
  time: string;
  tasks: Score[];
}

const TEXT = { type: 'string' };
const AMOUNT = { type: 'number', minimum: 0 };
const having = (properties: object): object => ({ type: 'object', required: Object.keys(properties), properties });

export function totalsOf(tasks: Score[]): Totals {
  const sum = (amount: (task: Score) => number | boolean): number =>
    tasks.reduce((total, task) => total + Number(amount(task)), 0);
  const passed = sum(({ status }) => status === 'passed');
  const failed = sum(({ status }) => status === 'failed');
  return {
    passed,
    failed,
    errored: tasks.length - passed - failed,
    passRate: passed + failed > 0 ? passed / (passed + failed) : null,
    steps: sum(({ steps }) => steps),
    tokens: sum(({ inputTokens, outputTokens }) => inputTokens + outputTokens),
  };
}

export function changeFrom({ model, time, tasks: saved }: SavedRun, tasks: Score[]): Change {
  const earlier = new Map(saved.map((task) => [task.name, task]));
  const pairs: Array<{ before: Score; after: Score }> = [];
  const notCompared: string[] = [];
  for (const after of tasks) {
    const before = earlier.get(after.name);
    if (before?.digest !== after.digest || [before.status, after.status].includes('errored')) {
      notCompared.push(after.name);
    } else pairs.push({ before, after });
  }
  const turned = (status: Score['status']): string[] =>
    pairs.flatMap(({ before, after }) => (after.status === status && before.status !== status ? after.name : []));
  return {
    model,
    time,
    before: totalsOf(pairs.map(({ before }) => before)),
    after: totalsOf(pairs.map(({ after }) => after)),
    regressed: turned('failed'),
    fixed: turned('passed'),
    notCompared,
  };
}

export async function parseRun(file: string, text: string): Promise<SavedRun> {
  const refusal = (why: string, advice = 'Name a file that --save wrote.'): PosternError =>
    new PosternError('invalid_config', `${file} ${why}.`, advice);
  const { value, errors } = parseJsonc(text);
  if (errors[0]) throw refusal(`is not a saved run. Line ${errors[0].line}: ${errors[0].message.replace(/\.$/, '')}`);
  if (!isObject(value) || value.postern !== 'eval') throw refusal('is not a saved run');
  if (Number(value.version) > RUN_VERSION) throw refusal('was written by a newer Postern', 'Update Postern.');
  const status = { enum: ['passed', 'failed', 'errored'] };
  const items = having({ name: TEXT, digest: TEXT, status, steps: AMOUNT, inputTokens: AMOUNT, outputTokens: AMOUNT });
  const schema = having({ version: { const: RUN_VERSION }, model: TEXT, time: TEXT, tasks: { type: 'array', items } });
  const faults = (await compileSchema(schema))(value);
  if (faults.length > 0) throw refusal(`is damaged: ${describeFields(faults.slice(0, 3), 'the run')}`);
  return value as unknown as SavedRun;
}
