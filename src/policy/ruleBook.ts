import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { PosternError } from '../base/errors.ts';
import { Emitter } from '../base/events.ts';
import { makePrivateFolder } from '../base/home.ts';
import { isObject } from '../base/json.ts';
import type { ConfigProblem } from '../config/types.ts';
import type { CompiledContract } from './contracts.ts';
import type { Policy } from './decide.ts';
import { ruleId, type PolicyFile } from './policyFile.ts';
import { PolicySource } from './policySource.ts';
import { compileRule, describeRule, type CompiledRule } from './rule.ts';
import type { ContractView, Rule, RuleView } from './types.ts';

type WholePolicy = Policy & { contracts: CompiledContract[] };

/** The rules in force: the user's, the workspace's, and the grants of this window. */
export class RuleBook {
  readonly userFile: string;
  private readonly changed = new Emitter();
  readonly onDidChange = this.changed.event;
  private sources: PolicySource[] = [];
  private grants: CompiledRule[] = [];
  private loaded: { parts: unknown[]; policy: Promise<WholePolicy> } | undefined;
  private shown: { rules: RuleView[]; contracts: ContractView[]; schemaFiles: string[]; problems: ConfigProblem[] } = {
    rules: [],
    contracts: [],
    schemaFiles: [],
    problems: [],
  };

  constructor(
    private readonly home: string,
    folders: string[],
    private readonly restrictingFiles: string[] = [],
  ) {
    this.userFile = join(home, 'policy.json');
    this.setFolders(folders);
  }

  get files(): string[] {
    return this.sources.map(({ path }) => path);
  }

  /** The named schemas that the policy used, or looked for, when it was last loaded. */
  get schemaFiles(): string[] {
    return this.sources.flatMap(({ schemaFiles }) => schemaFiles);
  }

  setFolders(folders: string[]): void {
    const workspaceFiles = folders.map((folder) => join(folder, '.postern', 'policy.json'));
    // With the home folder open as a workspace, the user's file is the workspace's too.
    const files = new Set([this.userFile, ...workspaceFiles, ...this.restrictingFiles]);
    this.sources = [...files].map((file) => {
      const origin = file === this.userFile ? 'user' : 'workspace';
      return this.sources.find(({ path }) => path === file) ?? new PolicySource(file, origin, this.home);
    });
  }

  /** The policy as it is on disk now, so that a rule which was just saved binds the very next call. */
  current(since?: number): Promise<WholePolicy> {
    const files = this.sources.map((source) => source.read(since));
    const parts = [this.grants, ...files];
    if (this.loaded?.parts.length !== parts.length || parts.some((part, index) => part !== this.loaded?.parts[index])) {
      this.loaded = { parts, policy: this.assemble(files, parts) };
    }
    return this.loaded.policy;
  }

  /** What was last loaded. If the files have changed since, `onDidChange` follows. */
  list(): RuleView[] {
    void this.current();
    return this.shown.rules;
  }

  contracts(): ContractView[] {
    return this.shown.contracts;
  }

  problems(): ConfigProblem[] {
    return this.shown.problems;
  }

  async grant(rule: Rule): Promise<void> {
    const grant = await compileRule({ id: randomUUID(), rule, summary: describeRule(rule), origin: 'window' });
    this.grants = [...this.grants, grant];
    await this.current();
  }

  /** Ends this window's grants for a server, or for one of its tools. */
  lapse(server: string, tool?: string): void {
    const kept = this.grants.filter(
      (grant) => !grant.covers(unglob(grant.view.rule.caller), server, tool ?? unglob(grant.view.rule.tool)),
    );
    if (kept.length === this.grants.length) return;
    this.grants = kept;
    void this.current();
  }

  async add(rule: Rule): Promise<void> {
    const { editJsonc } = await import('../config/edit.ts');
    makePrivateFolder(this.home);
    await editJsonc(this.userFile, (current) => {
      if (!isObject(current) || !Array.isArray(current.rules)) {
        return [
          { path: ['version'], value: 1 },
          { path: ['rules'], value: [rule] },
        ];
      }
      const known = current.rules.some((other) => ruleId('', other) === ruleId('', rule));
      return known ? [] : [{ path: ['rules', current.rules.length], value: rule, insert: true }];
    });
    await this.current();
  }

  async revoke(id: string): Promise<void> {
    const view = (await this.current()).rules.find((rule) => rule.view.id === id)?.view;
    if (!view) throw new PosternError('not_found', 'That rule is no longer there.', 'Look at the list again.');
    const { file } = view;
    if (file === undefined) this.grants = this.grants.filter((grant) => grant.view !== view);
    else {
      const { editJsonc } = await import('../config/edit.ts');
      await editJsonc(file, (current) =>
        (isObject(current) && Array.isArray(current.rules) ? current.rules : [])
          .flatMap((rule, index) => (ruleId(file, rule) === id ? [{ path: ['rules', index], value: undefined }] : []))
          .reverse(),
      );
    }
    await this.current();
  }

  private async assemble(sources: Array<Promise<PolicyFile> | undefined>, parts: unknown[]): Promise<WholePolicy> {
    const { grants } = this;
    const files = await Promise.all(sources.filter((file) => file !== undefined));
    const rules = [...files.flatMap((file) => file.rules), ...grants];
    const contracts = files.flatMap((file) => file.contracts);
    const errors = files.flatMap((file) => file.errors);
    if (this.loaded?.parts === parts) {
      const shown = {
        rules: rules.map(({ view }) => view),
        contracts: contracts.map(({ view }) => view),
        schemaFiles: this.schemaFiles,
        problems: [...errors, ...files.flatMap((file) => file.warnings)],
      };
      // A file that can't be opened is tried afresh each time, and a listener may well look again.
      const same = JSON.stringify(shown) === JSON.stringify(this.shown);
      this.shown = shown;
      if (!same) this.changed.fire();
    }
    const [error] = errors;
    return {
      rules,
      contracts,
      unreadable: error && `The policy can't be read. ${error.file}:${error.line}: ${error.message}`,
    };
  }
}

function unglob(literal = ''): string {
  return literal.replace(/\\(.)/gs, '$1');
}
