import { mkdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { makePrivateFolder } from '../base/home.ts';
import { isFolder, isWithin } from '../base/realPath.ts';
import { StateFile } from '../base/stateFile.ts';
import { mayBeAlive, newOwner } from '../records/owner.ts';
import { isPresent } from './controlFiles.ts';

/** Every host reads this without complaint. The other placeholders are empty folders, which Git does not see. */
const EMPTY_CONFIG = '{ "mcpServers": {} }\n';

interface Ledger {
  runs: Array<{ owner: string; frozen: string[] }>;
  made: string[];
}

/**
 * Only what exists can be mounted read-only, so a control file that is absent gets a placeholder. Removing one would
 * unmount it in every sandbox, so it goes with the last that needs it, or after a crash with the next to run.
 */
export class Placeholders {
  /** This run's own folder, which goes when the run does. */
  readonly folder: string;
  private readonly owner = newOwner();
  private readonly ledger: StateFile<Ledger>;

  constructor(private readonly root: string) {
    this.ledger = new StateFile(join(root, 'runs.json'), 1, { runs: [], made: [] });
    this.folder = this.folderOf(this.owner);
  }

  hold(frozen: string[]): Promise<void> {
    return this.ledger.update((ledger) => {
      const { runs, made } = this.sweep(ledger);
      makePrivateFolder(this.folder);
      return { runs: [...runs, { owner: this.owner, frozen }], made: [...made, ...frozen.flatMap(make)] };
    });
  }

  release(): Promise<void> {
    return this.ledger.update((ledger) => this.sweep(ledger));
  }

  private sweep(ledger: Ledger): Ledger {
    const runs = ledger.runs.filter(({ owner }) => owner !== this.owner && mayBeAlive(owner));
    const made = ledger.made.filter((path) => runs.some(({ frozen }) => frozen.some((held) => isWithin(held, path))));
    for (const path of ledger.made.toReversed()) if (!made.includes(path)) attempt(() => removeIfUnused(path));
    for (const run of ledger.runs) {
      if (!runs.includes(run)) attempt(() => rmSync(this.folderOf(run.owner), { recursive: true, force: true }));
    }
    return { runs, made };
  }

  private folderOf(owner: string): string {
    return join(this.root, `run-${owner}`);
  }
}

/** What it had to make, outermost first. */
function make(path: string): string[] {
  if (isPresent(path)) return [];
  const above = make(dirname(path));
  if (basename(path) === '.mcp.json') writeFileSync(path, EMPTY_CONFIG, { flag: 'wx' });
  else mkdirSync(path);
  return [...above, path];
}

function removeIfUnused(path: string): void {
  if (isFolder(path)) rmdirSync(path);
  else if (readFileSync(path, 'utf8') === EMPTY_CONFIG) rmSync(path);
}

/** What the user has filled or removed meanwhile is left as it is. */
function attempt(remove: () => void): void {
  try {
    remove();
  } catch {
    // There is nothing more to do for it.
  }
}
