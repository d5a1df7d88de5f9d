import { isWithin } from './realPath.ts';

/** What a confined program may do. Folders are real, absolute paths. */
export interface Sandbox {
  write: string[];
  /** Folders that would otherwise be hidden. */
  read: string[];
  /** Each is `HOST` or `*.HOST`, with `:PORT` to allow one port alone. */
  domains: string[];
  /** For each process. */
  memoryMB: number;
  cpuSeconds: number;
}

export const DEFAULT_SANDBOX: Sandbox = { write: [], read: [], domains: [], memoryMB: 4096, cpuSeconds: 3600 };

/** All that both allow. */
export function narrowest(a: Sandbox | undefined, b: Sandbox | undefined): Sandbox | undefined {
  if (!a || !b) return a ?? b;
  const write = overlap(a.write, b.write, isWithin);
  const readable = overlap([...a.read, ...a.write], [...b.read, ...b.write], isWithin);
  return {
    write,
    read: readable.filter((folder) => !write.includes(folder)),
    domains: overlap(a.domains, b.domains, isUnderDomain),
    memoryMB: Math.min(a.memoryMB, b.memoryMB),
    cpuSeconds: Math.min(a.cpuSeconds, b.cpuSeconds),
  };
}

function overlap(a: string[], b: string[], within: (inner: string, outer: string) => boolean): string[] {
  const covered = (items: string[], by: string[]): string[] =>
    items.filter((item) => by.some((other) => within(item, other)));
  return [...new Set([...covered(a, b), ...covered(b, a)])];
}

function isUnderDomain(inner: string, outer: string): boolean {
  const [host = '', port] = inner.split(':');
  const [outerHost = '', outerPort = port] = outer.split(':');
  return port === outerPort && (outerHost.startsWith('*.') ? host.endsWith(outerHost.slice(1)) : host === outerHost);
}

/** One line for each thing that it limits. */
export function sandboxLines({ write, read, domains, memoryMB, cpuSeconds }: Sandbox): string[] {
  const quoted = (folders: string[]): string => folders.map((folder) => JSON.stringify(folder)).join(', ');
  return [
    `writes to ${quoted(write) || 'none of your folders'}`,
    ...(read.length > 0 ? [`also reads ${quoted(read)}`] : []),
    domains.length > 0 ? `connects only to ${domains.join(', ')}` : 'has no network',
    `${memoryMB} MB and ${cpuSeconds} s of CPU for each process`,
  ];
}
