import { PosternError } from '../../base/errors.ts';
import { count } from '../../base/text.ts';
import { Tokens, type TokenRecord } from '../../policy/tokens.ts';
import type { Command } from '../command.ts';
import { usageOf } from '../help.ts';
import { columns } from '../output.ts';
import { say } from '../terminal.ts';

export const command: Command = {
  positionals: [0, 2],
  async run(context) {
    const [action = 'list', name] = context.positionals;
    const tokens = new Tokens(context.home);
    if (action === 'add' && name !== undefined) {
      const { record, token } = await tokens.add(name);
      // The token is all that goes to standard output, so that a script can take it.
      context.print({ ...shown(record), token }, () => token);
      if (!context.json) say(`Added ${record.id} for ${name}. Copy the token now: only its hash is kept.`);
    } else if (action === 'revoke' && name !== undefined) {
      const revoked = await tokens.revoke(name);
      context.print(revoked.map(shown), () => `Revoked ${count(revoked.length, 'token')} of ${revoked[0]!.caller}.`);
    } else if (action === 'list' && name === undefined) {
      const all = tokens.list();
      const rows = all.map(({ id, caller, created }) => [id, caller, created]);
      context.print(all.map(shown), () =>
        all.length > 0
          ? columns([['ID', 'CALLER', 'CREATED'], ...rows])
          : 'There are no tokens. Add one with: postern token add CALLER',
      );
    } else
      throw new PosternError('usage', 'Add a token for a caller, list the tokens, or revoke one.', usageOf('token'));
  },
};

function shown({ id, caller, created }: TokenRecord): Omit<TokenRecord, 'sha256'> {
  return { id, caller, created };
}
