import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { sha256 } from '../base/digest.ts';
import { PosternError } from '../base/errors.ts';
import { isObject } from '../base/json.ts';
import { StateFile } from '../base/stateFile.ts';
import { checkAgentName } from './callers.ts';

const FORMAT = 1;

/** A token as it is kept. It has 256 random bits, so a plain hash gives nothing away. */
export interface TokenRecord {
  id: string;
  caller: string;
  created: string;
  sha256: string;
}

/** Who may use the HTTP gateway, and under which name. */
export class Tokens {
  readonly path: string;
  private readonly file: StateFile<{ tokens: TokenRecord[] }>;
  private index: { of: TokenRecord[]; byDigest: Map<string, TokenRecord> } | undefined;

  constructor(home: string) {
    this.path = join(home, 'tokens.json');
    this.file = new StateFile(this.path, FORMAT, { tokens: [] });
  }

  list(): TokenRecord[] {
    return [...this.current().values()];
  }

  async add(caller: string): Promise<{ record: TokenRecord; token: string }> {
    checkAgentName(caller);
    if (caller !== caller.trim()) {
      throw new PosternError('usage', "A caller's name can't start or end with a space.", 'Leave the space out.');
    }
    // The first part is the same in all of a caller's tokens, so a proxy can route by caller without the secret.
    const token = `postern_${sha256(caller).slice(0, 8)}_${randomBytes(32).toString('hex')}`;
    const digest = sha256(token);
    const record = { id: `t_${digest.slice(0, 10)}`, caller, created: new Date().toISOString(), sha256: digest };
    await this.file.update(() => ({ tokens: [...this.list(), record] }));
    return { record, token };
  }

  /** Revokes one token, named by its id or by itself, or all of a caller's. */
  async revoke(which: string): Promise<TokenRecord[]> {
    const digest = sha256(which);
    let revoked: TokenRecord[] = [];
    await this.file.update(() => {
      const all = this.list();
      revoked = all.filter((record) => record.id === which || record.caller === which || record.sha256 === digest);
      // What was typed is not repeated: it may be most of a token.
      if (revoked.length === 0) {
        throw new PosternError('not_found', 'No token has that id or caller.', 'See postern token list.');
      }
      return { tokens: all.filter((record) => !revoked.includes(record)) };
    });
    return revoked;
  }

  /** By their hashes, as the file stands now. It is the same map until the file changes. */
  current(): ReadonlyMap<string, TokenRecord> {
    const { tokens } = this.file.read();
    if (this.index && this.index.of === tokens) return this.index.byDigest;
    if (!Array.isArray(tokens) || !tokens.every(isRecord)) {
      throw new PosternError(
        'state_unreadable',
        `Can't read ${this.path}: "tokens" must list objects with an id, a caller, a time and a hash.`,
        'Repair the file, or move it away and add the tokens again.',
      );
    }
    this.index = { of: tokens, byDigest: new Map(tokens.map((record) => [record.sha256, record])) };
    return this.index.byDigest;
  }
}

function isRecord(value: unknown): boolean {
  return isObject(value) && ['id', 'caller', 'created', 'sha256'].every((key) => typeof value[key] === 'string');
}
