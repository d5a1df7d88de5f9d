import { typedPath } from '../base/home.ts';
import type { Sandbox } from '../base/sandbox.ts';
import { readSandbox, sandboxFault } from '../config/sandbox.ts';
import type { CommandContext } from './command.ts';
import { badUsage } from './help.ts';

export const SANDBOX_OPTIONS = {
  sandbox: { type: 'boolean' },
  'no-sandbox': { type: 'boolean' },
  write: { type: 'string', multiple: true },
  read: { type: 'string', multiple: true },
  domain: { type: 'string', multiple: true },
  'memory-mb': { type: 'string' },
  'cpu-seconds': { type: 'string' },
} as const;

/** What the options choose: `null` is no sandbox. `--sandbox` alone holds on to the `present` one. */
export function chosenSandbox(values: CommandContext['values'], present?: Sandbox): Sandbox | null | undefined {
  const amount = (value: unknown): number | undefined => (value === undefined ? undefined : Number(value));
  const given = Object.entries({
    write: values.write,
    read: values.read,
    domains: values.domain,
    memoryMB: amount(values['memory-mb']),
    cpuSeconds: amount(values['cpu-seconds']),
  }).filter(([, value]) => value !== undefined);
  if (values.sandbox && values['no-sandbox']) throw badUsage('trust', 'Give either --sandbox or --no-sandbox.');
  if (!values.sandbox) {
    if (given.length > 0) throw badUsage('trust', 'Folders, domains and limits need --sandbox.');
    return values['no-sandbox'] ? null : undefined;
  }
  if (given.length === 0 && present) return present;
  const setting = Object.fromEntries(given);
  const fault = sandboxFault(setting);
  if (fault) throw badUsage('trust', fault);
  return readSandbox(setting, typedPath);
}
