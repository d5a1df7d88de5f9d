import { revealHidden } from '../../base/text.ts';
import type { CallRun } from './types.ts';

/** JUnit XML with a suite for each file. `nameOf` gives the path to show for a file. */
export function junitXml(runs: CallRun[], nameOf: (file: string) => string): string {
  const suites = [...new Set(runs.map(({ call }) => call.file))].flatMap((file) => {
    const own = runs.filter(({ call }) => call.file === file);
    const cases = own.map((run) => `    ${testCase(run, nameOf(file))}`);
    return [`  <testsuite${attributes({ name: nameOf(file), ...totals(own) })}>`, ...cases, '  </testsuite>'];
  });
  const root = `<testsuites${attributes({ name: 'postern', ...totals(runs) })}>`;
  return ['<?xml version="1.0" encoding="UTF-8"?>', root, ...suites, '</testsuites>', ''].join('\n');
}

function testCase({ call, status, misses, failure, durationMs }: CallRun, file: string): string {
  const { name, server, line } = call;
  const head = `<testcase${attributes({ name, classname: server, file, line, time: seconds(durationMs) })}`;
  if (status === 'passed') return `${head}/>`;
  const [tag, type, message, detail] = failure
    ? ['error', failure.code, failure.message, failure.suggestion]
    : ['failure', 'expectation', misses[0]?.message ?? '', misses.map((miss) => miss.message).join('\n')];
  return `${head}><${tag}${attributes({ type, message })}>${escape(detail)}</${tag}></testcase>`;
}

function totals(runs: CallRun[]): Record<string, string | number> {
  const having = (wanted: CallRun['status']): number => runs.filter(({ status }) => status === wanted).length;
  const time = seconds(runs.reduce((sum, run) => sum + run.durationMs, 0));
  return { tests: runs.length, failures: having('failed'), errors: having('errored'), time };
}

function seconds(ms: number): string {
  return (ms / 1000).toFixed(3);
}

function attributes(values: Record<string, string | number>): string {
  return Object.entries(values)
    .map(([name, value]) => ` ${name}="${escape(String(value))}"`)
    .join('');
}

/** XML 1.0 has no way at all to write most controls, nor the last two characters of the basic plane. */
function escape(text: string): string {
  return revealHidden(text)
    .replace(/[\uFFFE\uFFFF]/g, '\uFFFD')
    .replace(/[&<>"\n\r\t]/g, (character) => `&#${character.charCodeAt(0)};`);
}
