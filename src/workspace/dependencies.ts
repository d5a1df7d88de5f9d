import { parse as parseToml } from 'smol-toml';
import { isObject, valueAt } from '../base/json.ts';

const at = (value: unknown, path: string): unknown => valueAt(value, path.split('.'));
const keysAt = (value: unknown, ...paths: string[]): string[] =>
  paths.map((path) => at(value, path)).flatMap((table) => (isObject(table) ? Object.keys(table) : []));
const found = (text: string, pattern: RegExp): string[] => [...text.matchAll(pattern)].map((match) => match[1]!);
const requirements = (text: string): string[] => found(text, /^([A-Za-z\d][\w.-]*)(?![\w.+:-])/gm);

/** For each manifest's name, the packages that it depends on. A reader throws where the file does not parse. */
export const DEPENDENCIES: Record<string, (text: string) => string[]> = {
  'package.json': (text) => keysAt(JSON.parse(text), 'dependencies', 'peerDependencies', 'devDependencies'),
  'Cargo.toml': (text) => keysAt(parseToml(text), 'dependencies', 'workspace.dependencies', 'dev-dependencies'),
  'pyproject.toml': (text) => {
    const manifest = parseToml(text);
    const listed = [at(manifest, 'project.dependencies') ?? []].flat().map(String).join('\n');
    return [...requirements(listed), ...keysAt(manifest, 'tool.poetry.dependencies')];
  },
  'requirements.txt': requirements,
  'go.mod': (text) => found(text, /^[ \t]*(?:require[ \t]+)?(\S+)[ \t]+v\d\S*[ \t\r]*$/gm),
  'pom.xml': (text) =>
    text
      .split('<dependency>')
      .slice(1)
      .flatMap((part) => /<artifactId>([^<]+)/.exec(part)?.[1] ?? []),
};
