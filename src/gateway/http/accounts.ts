import { sha256 } from '../../base/digest.ts';
import { PosternError } from '../../base/errors.ts';
import type { Disposable } from '../../base/events.ts';
import { watchFiles } from '../../config/watch.ts';
import type { TokenRecord, Tokens } from '../../policy/tokens.ts';
import type { Gateway } from '../gateway.ts';
import { Account } from './account.ts';
import { Allowance, type HttpLimits } from './limits.ts';
import { Refusal } from './refusal.ts';

export const NO_TOKEN = new Refusal(
  401,
  'The token is missing, unknown or revoked. Send "Authorization: Bearer TOKEN", with one from postern token add.',
);

export interface AccountsOptions {
  gateway: Gateway;
  tokens: Tokens;
  limits: HttpLimits;
  /** For the operator. Callers are not told of paths or faults. */
  onProblem(problem: PosternError): void;
}

/** Tells who a request is from, and ends all that a token has open once it is revoked. */
export class Accounts {
  private readonly open = new Map<string, Account>();
  private readonly allowances = new Map<string, Allowance>();
  private readonly watcher: Disposable;
  private readonly timer: NodeJS.Timeout;
  private valid: ReadonlyMap<string, TokenRecord> = new Map();
  private problem: string | undefined;

  constructor(private readonly options: AccountsOptions) {
    this.watcher = watchFiles([options.tokens.path], () => this.refresh());
    this.timer = setInterval(() => {
      // A network file system may tell of no changes.
      this.refresh();
      for (const account of this.open.values()) account.tend();
    }, options.limits.keepAliveMs).unref();
  }

  /** Whether any request is under way. Streams that only wait for notifications don't count. */
  get busy(): boolean {
    return [...this.allowances.values()].some(({ requests }) => requests > 0);
  }

  /** Whether the tokens could be read. */
  get ready(): boolean {
    return this.problem === undefined;
  }

  /** By the tokens as of the last `refresh`. */
  of(authorization: string | undefined): Account | Refusal {
    if (!this.ready) return new Refusal(503, "The gateway can't read its tokens. Its log has the cause.");
    const record = this.holderOf(authorization);
    return record ? (this.open.get(record.sha256) ?? this.begin(record)) : NO_TOKEN;
  }

  holderOf(authorization = ''): TokenRecord | undefined {
    const token = /^Bearer +(\S+)$/i.exec(authorization)?.[1];
    return token ? this.valid.get(sha256(token)) : undefined;
  }

  /** Looks at the file. Ends the accounts of revoked tokens, and all of them if it can't be read. */
  refresh(): void {
    try {
      this.keepOnly(this.options.tokens.current(), 'The token was revoked');
      this.problem = undefined;
    } catch (error) {
      const problem = PosternError.from(error);
      if (this.problem !== problem.message) this.options.onProblem(problem);
      this.problem = problem.message;
      this.keepOnly(new Map(), 'The gateway lost its tokens');
    }
  }

  close(): void {
    this.watcher.dispose();
    clearInterval(this.timer);
    this.keepOnly(new Map(), 'The gateway stopped');
  }

  private keepOnly(valid: ReadonlyMap<string, TokenRecord>, cause: string): void {
    if (valid === this.valid) return;
    this.valid = valid;
    for (const [digest, account] of this.open) {
      if (valid.get(digest)?.caller === account.caller) continue;
      this.open.delete(digest);
      account.close(cause);
    }
  }

  private begin(record: TokenRecord): Account {
    const { caller } = record;
    const allowance = this.allowances.get(caller) ?? new Allowance(this.options.limits);
    const account = new Account(this.options.gateway, caller, record.id, allowance);
    this.allowances.set(caller, allowance);
    this.open.set(record.sha256, account);
    return account;
  }
}
