import { PosternError } from '../../base/errors.ts';
import type { Disposable } from '../../base/events.ts';
import { watchFiles } from '../../config/watch.ts';
import type { Gateway } from '../gateway.ts';
import { Account } from './account.ts';
import { Allowance, type HttpLimits } from './limits.ts';
import { Refusal } from './refusal.ts';
import type { TokenRecord, Tokens } from './tokens.ts';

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
  private problem: string | undefined;

  constructor(private readonly options: AccountsOptions) {
    this.watcher = watchFiles([options.tokens.path], () => this.check());
    this.timer = setInterval(() => {
      // A network file system may tell of no changes.
      this.check();
      for (const account of this.open.values()) account.tend();
    }, options.limits.keepAliveMs).unref();
  }

  /** Whether any request is under way. Streams that only wait for notifications don't count. */
  get busy(): boolean {
    return [...this.allowances.values()].some(({ requests }) => requests > 0);
  }

  of(authorization = ''): Account | Refusal {
    const token = /^Bearer +(\S+)$/i.exec(authorization)?.[1];
    if (!token) return NO_TOKEN;
    let record: TokenRecord | undefined;
    try {
      record = this.options.tokens.find(token);
    } catch {
      this.check();
      return new Refusal(503, "The gateway can't read its tokens. Its log has the cause.");
    }
    return record ? (this.open.get(keyOf(record)) ?? this.begin(record)) : NO_TOKEN;
  }

  /** Ends the accounts of revoked tokens, and all of them if the tokens can't be read. Tells whether they can. */
  check(): boolean {
    let valid = new Set<string>();
    try {
      valid = new Set(this.options.tokens.list().map(keyOf));
      this.problem = undefined;
    } catch (error) {
      const problem = PosternError.from(error);
      if (this.problem !== problem.message) this.options.onProblem(problem);
      this.problem = problem.message;
    }
    this.keepOnly(valid, 'The token was withdrawn');
    return this.problem === undefined;
  }

  close(): void {
    this.watcher.dispose();
    clearInterval(this.timer);
    this.keepOnly(new Set(), 'The gateway stopped');
  }

  private keepOnly(keys: Set<string>, cause: string): void {
    for (const [key, account] of this.open) {
      if (keys.has(key)) continue;
      this.open.delete(key);
      account.close(cause);
    }
  }

  private begin(record: TokenRecord): Account {
    const { caller } = record;
    const allowance = this.allowances.get(caller) ?? new Allowance(this.options.limits);
    const account = new Account(this.options.gateway, caller, allowance);
    this.allowances.set(caller, allowance);
    this.open.set(keyOf(record), account);
    return account;
  }
}

/** A token that is given to another caller by an edit of the file keeps nothing of the first. */
function keyOf({ sha256, caller }: TokenRecord): string {
  return sha256 + caller;
}
