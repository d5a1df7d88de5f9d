import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The licences of the packages that these files belong to. Bundling drops them, and most must go with every copy. */
export function noticesFor(files: string[]): string {
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []));
  const notices = [...new Set([...folders].map(noticeOf))].sort();
  return `${['Postern includes these packages.', ...notices].join(`\n\n${'-'.repeat(80)}\n`)}\n`;
}

function noticeOf(folder: string): string {
  const read = (file: string): string => readFileSync(join(folder, file), 'utf8').trim();
  const { name, version, license } = JSON.parse(read('package.json')) as Record<string, string>;
  const texts = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && /^(licen[cs]e|notice|third-?party-?notices)/i.test(entry.name))
    .map((entry) => read(entry.name));
  return [`${name} ${version} (${license})`, ...texts].join('\n\n');
}
