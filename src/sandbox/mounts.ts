import { existsSync, readlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isFolder, isWithin, realPath } from '../base/realPath.ts';
import { isSecretFile } from '../base/secretFiles.ts';
import { entriesOf, isWithinAny } from './controlFiles.ts';
import type { Mount, Order } from './types.ts';

/** No list of secrets is ever whole, so the home folder's dot files are hidden, all but these. */
const TOOLCHAINS = `.asdf .bun .cargo/bin .cargo/git .cargo/registry .conda/envs .config/git/ignore .deno/bin .fnm
  .gitconfig .local/bin .local/lib .local/pipx .local/share/fnm .local/share/mise .local/share/pipx .local/share/pnpm
  .local/share/uv/python .local/share/uv/tools .local/share/virtualenvs .m2/repository .m2/wrapper .nodenv .npm-global
  .nvm .pyenv .rbenv .rustup .sdkman .tool-versions .venv .virtualenvs .volta`.split(/\s+/);

/** Where a confined program finds its `tmp` and `cache`. It exists only inside. */
export function ownFolder(userHome: string): string {
  return join(userHome, '.postern-sandbox');
}

/** The file system as the program sees it, over a read-only root. Each mount comes after those above it. */
export function planMounts(order: Order, frozen: string[], own: Record<'tmp' | 'cache', string>): Mount[] {
  const { sandbox, home, userHome, folders, programs } = order;
  const entries = entriesOf(userHome).map((entry) => ({ entry, path: join(userHome, entry.name) }));
  // A dotfiles repository keeps the real `.ssh` among the folders that are shown.
  const linked = entries.filter(({ entry }) => entry.isSymbolicLink() && isSecretFile(entry.name));
  const secrets = [...order.privateFolders, ...linked.map(({ path }) => realPath(path))].filter(
    (path) => existsSync(path) && !isWithin(userHome, path),
  );
  const hidden = [userHome, home, ...secrets];
  const named = [...sandbox.read, ...sandbox.write];

  // `snap` holds the profiles of browsers.
  const plain = entries.filter(({ entry }) => !/^(\.|snap$)/.test(entry.name) && !isSecretFile(entry.name));
  const wanted = [...TOOLCHAINS.map((name) => join(userHome, name)), ...order.path, ...folders].filter((path) => {
    const real = realPath(path);
    const exposes = hidden.includes(real) || isWithin(userHome, real) || isWithin(real, home) || isSecretFile(real);
    return existsSync(path) && hidden.some((folder) => isWithin(path, folder)) && !exposes;
  });
  const shown = [...plain.map(({ path }) => path), ...named];
  const needed = [...new Set(wanted)].filter(
    (path) => !isWithinAny(path, shown) && !wanted.some((other) => other !== path && isWithin(path, other)),
  );

  // A mount that protects a path must not bring it back from a hidden folder.
  const isOpen = (path: string): boolean =>
    hidden.every(
      (top) => !isWithin(path, top) || sandbox.write.some((open) => isWithin(open, top) && isWithin(path, open)),
    );
  const held = holders([...frozen, ...hidden], sandbox.write, frozen).filter(isOpen);

  const mounts: Mount[] = [
    ...plain.map(({ entry, path }): Mount =>
      entry.isSymbolicLink() ? { kind: 'link', path, source: readlinkSync(path) } : same('read', path),
    ),
    ...needed.map((path): Mount => ({ kind: 'read', path, source: realPath(path) })),
    ...sandbox.read.filter((path) => !isWithinAny(path, sandbox.write)).map((path) => same('read', path)),
    ...[...sandbox.write, ...held].map((path) => same('write', path)),
    ...frozen.filter(isOpen).map((path) => same('read', path)),
    ...[...new Set(hidden)]
      .filter((path) => !named.includes(path))
      .map((path): Mount => ({ kind: isFolder(path) ? 'hide' : 'blank', path })),
    ...Object.entries(own).map(([name, source]): Mount => ({
      kind: 'write',
      path: join(ownFolder(userHome), name),
      source,
    })),
    { kind: 'read', path: join(ownFolder(userHome), 'apply-seccomp'), source: programs.seccomp },
  ];
  return mounts.toSorted((a, b) => a.path.split('/').length - b.path.split('/').length);
}

function same(kind: 'read' | 'write', path: string): Mount {
  return { kind, path, source: path };
}

/** The writable folders above these paths. A mount point can't be renamed to make room for a look-alike. */
function holders(paths: string[], write: string[], frozen: string[]): string[] {
  const found = new Set<string>();
  for (const path of paths) {
    for (let folder = dirname(path); isWithinAny(folder, write); folder = dirname(folder)) found.add(folder);
  }
  return [...found].filter((folder) => !write.includes(folder) && !isWithinAny(folder, frozen));
}
