import { resolve } from 'node:path';
import { expandTilde } from '../base/home.ts';
import { isObject } from '../base/json.ts';
import { realPath } from '../base/realPath.ts';
import { DEFAULT_SANDBOX, type Sandbox } from '../base/sandbox.ts';
import { oneLine } from '../base/text.ts';
import { between, listOf, type Test } from './valueTests.ts';

export type SandboxSetting = boolean | Partial<Sandbox>;

const MAX_ITEMS = 200;
/** Node needs about half of this to start. */
const LEAST_MEMORY_MB = 256;
// A wildcard needs two labels after it and ends in a name, so that it covers neither `*.com` nor addresses.
const DOMAIN = /^(?:\*\.(?:[\w-]+\.)+[a-z][\w-]*|[\w-]+(?:\.[\w-]+)*)(?::([1-9]\d{0,4}))?$/i;

const fewOf =
  (test: (item: string) => boolean): Test =>
  (value) =>
    listOf((item) => typeof item === 'string' && test(item))(value) && (value as unknown[]).length <= MAX_ITEMS;
const folders = fewOf((path) => /\S/.test(path) && !path.includes('\0') && !path.includes('${input:'));
const atLeast = (least: number): Test => between(least, 2 ** 31 - 1);

const FOLDERS = `a list of up to ${MAX_ITEMS} folders, with no inputs`;
const KEYS: Record<keyof Sandbox, [test: Test, expected: string]> = {
  write: [folders, FOLDERS],
  read: [folders, FOLDERS],
  domains: [
    fewOf((domain) => DOMAIN.test(domain) && Number(DOMAIN.exec(domain)?.[1] ?? 0) <= 65_535),
    `a list of up to ${MAX_ITEMS} names such as "api.example.com", "*.example.com" or "localhost:5432", with no https://`,
  ],
  memoryMB: [atLeast(LEAST_MEMORY_MB), `a whole number of megabytes, at least ${LEAST_MEMORY_MB}`],
  cpuSeconds: [atLeast(1), 'a whole number of seconds, at least 1'],
};

/** An unknown key is a fault too: it may be a limit that the user counts on. */
export function sandboxFault(setting: unknown): string | undefined {
  const known = Object.keys(KEYS).join(', ');
  if (typeof setting === 'boolean') return undefined;
  if (!isObject(setting)) return `The sandbox must be true, false or an object with any of ${known}.`;
  for (const [key, value] of Object.entries(setting)) {
    if (!Object.hasOwn(KEYS, key)) return `The sandbox has no setting "${oneLine(key, 40)}". It has ${known}.`;
    const [test, expected] = KEYS[key as keyof Sandbox];
    if (!test(value)) return `The sandbox's "${key}" must be ${expected}.`;
  }
  return undefined;
}

/** Links are followed here, so that the user sees and trusts the folder that would really be opened. */
export function readSandbox(setting: true | Partial<Sandbox>, locate: (path: string) => string): Sandbox {
  return complete(setting, DEFAULT_SANDBOX, (path) => realPath(locate(path)));
}

/** Checks write their build output in the workspace. No trust prompt shows this one, so it follows no link. */
export function checksSandbox(setting: true | Partial<Sandbox>, open: string[], userHome: string): Sandbox {
  const write = open.map((folder) => realPath(folder));
  const locate = (path: string): string =>
    resolve(write[0] ?? '', expandTilde(path.replace(/^\$\{workspaceFolder\}/, '.'), realPath(userHome)));
  return complete(setting, { ...DEFAULT_SANDBOX, write }, locate);
}

function complete(setting: true | Partial<Sandbox>, defaults: Sandbox, locate: (path: string) => string): Sandbox {
  const { write, read, domains, ...limits } = { ...defaults, ...(setting !== true && setting) };
  return {
    write: write.map(locate),
    read: read.map(locate),
    domains: domains.map((name) => name.toLowerCase()),
    ...limits,
  };
}
