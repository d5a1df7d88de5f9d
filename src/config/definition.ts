import { digestOf } from '../base/digest.ts';
import { isObject } from '../base/json.ts';
import type { Launch } from '../base/launch.ts';
import { hasHiddenCharacters, oneLine } from '../base/text.ts';
import type { ConfigDocument } from './document.ts';
import { checkEntry, type Report } from './keys.ts';
import { LaunchBuilder, type LaunchContext } from './launch.ts';
import type { Source } from './sources.ts';
import { translate } from './translate.ts';
import type { ConfigProblem, OutboxSettings, RetrySettings, ServerDefinition, ServerSource } from './types.ts';

export type Surroundings = Pick<LaunchContext, 'env' | 'userHome' | 'folders' | 'onFile'>;

export const DEFAULT_TIMEOUT_MS = 60_000;
const DEFAULT_RETRY: RetrySettings = { maxAttempts: 3, backoffFactor: 2, jitterMs: 100 };
const DEFAULT_OUTBOX: OutboxSettings = { expireAfterMs: 24 * 3_600_000 };
const MAX_NAME_LENGTH = 128;

/** Reads one entry, under the name that its file gives it. */
export function readDefinition(
  { dialect, file, scope, folder, path: parent }: Source,
  document: ConfigDocument,
  name: string,
  surroundings: Surroundings,
): ServerDefinition {
  const path = [...parent, name];
  const { id: host, label } = dialect;
  const source: ServerSource = { host, label, scope, file, line: document.lineOf(path), path, folder };
  const raw = document.get(path);
  const { entry: unchecked, spellings } = translate(dialect, isObject(raw) ? raw : {});
  const spelling = (key: string): string => spellings.get(key) ?? key;

  const problems: ConfigProblem[] = [];
  const warnings: ConfigProblem[] = [];
  const into = (list: ConfigProblem[]) => (key: string | undefined, message: string) => {
    const line = key ? document.lineOf([...path, ...spelling(key).split('.')]) : source.line;
    if (!list.some((known) => known.message === message)) list.push({ file, line, message });
  };
  const report: Report = { problem: into(problems), warning: into(warnings) };

  const syntax = document.errorIn(path);
  if (syntax) problems.push({ file, ...syntax });
  else if (!isObject(raw)) report.problem(undefined, 'A server must be an object with a "command" or a "url".');
  const entry = checkEntry(unchecked, report, spelling);
  const builder = new LaunchBuilder(entry, {
    ...surroundings,
    workspaceFolder: scope === 'user' ? surroundings.folders[0] : folder,
    source,
    inputs: document.get(['inputs']),
    report,
  });
  // What else is missing from an entry with a broken "command" or "url" is not worth telling.
  const launch = problems.length > 0 && !entry.command && !entry.url ? undefined : builder.build();
  const fault = nameFault(name);
  if (fault) report.problem(undefined, fault);
  for (const key of document.repeatedKeys(path)) report.warning(key, `"${key}" is here twice. The last one counts.`);
  for (const key of ['env', 'headers']) {
    for (const twice of document.repeatedKeys([...path, spelling(key)])) {
      report.warning(key, `"${oneLine(twice, 40)}" is in "${spelling(key)}" twice. The last one counts.`);
    }
  }
  for (const key of ['enabledTools', 'disabledTools'] as const) {
    const pattern = entry[key]?.find((tool) => tool.includes('*'));
    if (pattern)
      report.warning(key, `"${spelling(key)}" takes whole names, so "${oneLine(pattern, 40)}" matches no tool.`);
  }

  const remote = launch?.transport === 'http' || launch?.transport === 'sse';
  const watch = builder.watch();

  return {
    name,
    source,
    alsoIn: [],
    ...(launch && { launch }),
    fingerprint: launch ? builder.fingerprint(launch) : digestOf([file, path]),
    ...(launch?.transport === 'stdio' && !entry.cwd && { folderless: builder.fingerprint({ ...launch, cwd: '' }) }),
    ...(remote && entry.headersHelper && { headersHelper: entry.headersHelper }),
    inputs: [...builder.inputs.values()],
    secrets: [...builder.secrets],
    timeoutMs: entry.timeoutMs ?? DEFAULT_TIMEOUT_MS,
    disabled: entry.disabled ?? false,
    toolFilter: {
      ...(entry.enabledTools && { only: entry.enabledTools }),
      ...(entry.disabledTools && { except: entry.disabledTools }),
    },
    watch,
    ...(entry.retry && { retry: { ...DEFAULT_RETRY, ...entry.retry } }),
    ...(entry.outbox && { outbox: entry.outbox === true ? DEFAULT_OUTBOX : { ...DEFAULT_OUTBOX, ...entry.outbox } }),
    problems,
    warnings,
  };
}

export function nameFault(name: string): string | undefined {
  if (name.trim() === '') return 'A server needs a name.';
  if (name.length > MAX_NAME_LENGTH) return `A server's name may have at most ${MAX_NAME_LENGTH} characters.`;
  return hasHiddenCharacters(name) || /[\t\n]/.test(name)
    ? "A server's name may not have invisible characters."
    : undefined;
}

/** Whether a launch starts Postern's own gateway, which would then be asked to serve itself. */
export function isGatewayLaunch(launch: Launch | undefined): boolean {
  if (launch?.transport !== 'stdio') return false;
  const line = [launch.command, ...launch.args].join(' ');
  return (
    /(?:^|[\\/ ])(?:postern(?:\.cmd|\.exe)?|cli\.js)["']? gateway(?: |$)/i.test(line) ||
    /[\\/]bin[\\/]postern(?:\.cmd)?$/i.test(launch.command)
  );
}
