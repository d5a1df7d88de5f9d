import { existsSync } from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import { PosternError } from '../base/errors.ts';
import type { FoundCommand } from '../base/process/command.ts';
import { baseEnvironment } from '../base/process/environment.ts';
import { isFolder } from '../base/realPath.ts';
import type { Folders } from './folders.ts';
import { findProgram, runProgram, type Finished } from './program.ts';

/** One file's matching lines, each `NUMBER:TEXT`, still as bytes. */
export interface FileMatches {
  file: string;
  amount: number;
  lines: Buffer;
}

const NEWLINE = 10;

/** Walks the workspace as Git sees it: no ignored file, no link, and no secret. */
export class Ripgrep {
  private program: FoundCommand | undefined;

  /** `installations` are folders whose `node_modules` may hold the editor's copy. */
  constructor(
    private readonly folders: Folders,
    private readonly installations: string[],
  ) {}

  /** The files, or with `pattern` those that match it. */
  async files(scopes: string[], pattern?: string[], signal?: AbortSignal): Promise<string[]> {
    const mode = pattern ? ['--files-with-matches', ...pattern] : ['--files'];
    return (await this.run(scopes, mode, signal)).flatMap((run) => this.filesOf(run));
  }

  /** The files, and the paths that an ignore rule cut off, which only ripgrep's debug log tells. */
  async survey(scopes: string[]): Promise<{ files: string[]; ignored: Set<string> }> {
    const runs = await this.run(scopes, ['--files', '--debug']);
    const ignored = runs.flatMap(({ cwd, errors }) =>
      [...errors.matchAll(/: ignoring (.+?): Ignore\(/g)].map((found) => join(cwd, found[1]!)),
    );
    return { files: runs.flatMap((run) => this.filesOf(run)), ignored: new Set(ignored) };
  }

  async matches(scopes: string[], pattern: string[], signal: AbortSignal): Promise<FileMatches[]> {
    const mode = ['--heading', '--with-filename', '--line-number', '--max-columns=2000', '--max-columns-preview'];
    const found: FileMatches[] = [];
    for (const { cwd, output } of await this.run(scopes, [...mode, ...pattern], signal)) {
      // Each file is its name, a NUL and its lines. A blank line comes before the next.
      for (let at = 0, name = output.indexOf(0); name !== -1; name = output.indexOf(0, at)) {
        const file = cwd + sep + output.toString('utf8', at + 2, name);
        let amount = 0;
        let end = name + 1;
        for (at = end; at < output.length && output[at] !== NEWLINE;) {
          // What does not start with a number is a notice that the file has turned out to be binary.
          const numbered = output[at]! > 0x30 && output[at]! <= 0x39;
          at = output.indexOf(NEWLINE, at) + 1 || output.length;
          if (numbered) [amount, end] = [amount + 1, at];
        }
        at++;
        if (amount > 0 && !this.folders.hides(file))
          found.push({ file, amount, lines: output.subarray(name + 1, end - 1) });
      }
    }
    return found;
  }

  private filesOf({ cwd, output }: Finished & { cwd: string }): string[] {
    const names = output.toString().split('\0').slice(0, -1);
    return names.map((name) => cwd + sep + name.slice(2)).filter((file) => !this.folders.hides(file));
  }

  private async run(
    scopes: string[],
    mode: string[],
    signal?: AbortSignal,
  ): Promise<Array<Finished & { cwd: string }>> {
    const program = (this.program ??= await this.find());
    return Promise.all(
      scopes.map(async (scope) => {
        const [cwd, target] = isFolder(scope) ? [scope, '.'] : [dirname(scope), `./${basename(scope)}`];
        const common = ['--no-config', '--hidden', '--glob=!.git', '--null', '--no-messages', '--no-ignore-messages'];
        // In a repository this would also let in the rules of the folders above it.
        if (!inRepository(cwd)) common.push('--no-require-git');
        const finished = await runProgram(program, [...common, ...mode, '--', target], cwd, signal);
        // Without a message, status 2 means only that some file could not be read.
        if (finished.status > 2 || (finished.status === 2 && finished.errors && !mode.includes('--debug'))) {
          const message = `ripgrep failed: ${finished.errors.trim().slice(0, 1000)}`;
          throw new PosternError('invalid_arguments', message, 'Correct the query. It matches within one line.');
        }
        return { ...finished, cwd };
      }),
    );
  }

  private async find(): Promise<FoundCommand> {
    const system = `${process.platform}-${process.arch}`;
    const name = process.platform === 'win32' ? 'rg.exe' : 'rg';
    const file = this.installations
      .flatMap((root) =>
        ['node_modules', 'node_modules.asar.unpacked'].map((modules) => join(root, modules, '@vscode')),
      )
      .flatMap((scope) =>
        ['ripgrep/bin', `ripgrep-${system}/bin`, `ripgrep-universal/bin/${system}`].map((bin) =>
          join(scope, bin, name),
        ),
      )
      .find((candidate) => existsSync(candidate));
    return file ? { file, env: baseEnvironment(process.env) } : findProgram('rg', 'Ask the user to install ripgrep.');
  }
}

function inRepository(folder: string): boolean {
  return existsSync(join(folder, '.git')) || (dirname(folder) !== folder && inRepository(dirname(folder)));
}
