import { randomBytes } from 'node:crypto';
import { PosternError } from '../../base/errors.ts';
import { fitting, offsetOf } from '../answers.ts';

const RUNS_KEPT = 4;

/** What the latest reports had no room for. A search is repeated for each page, but a check must not be. */
export class Remainders {
  private readonly runs = new Map<string, string[]>();

  /** The line that leads to `rows`. */
  keep(rows: string[]): string {
    const id = randomBytes(4).toString('hex');
    this.runs.set(id, rows);
    for (const old of [...this.runs.keys()].slice(0, -RUNS_KEPT)) this.runs.delete(old);
    return more(id, 0);
  }

  page(cursor: string): string {
    const [id = '', position] = cursor.split(':');
    const rows = this.runs.get(id);
    if (!rows) throw new PosternError('not_found', "That run's output is not kept.", 'Call again without the cursor.');
    const offset = offsetOf(position, rows.length);
    const shown = fitting(rows.slice(offset));
    const next = offset + shown.length;
    const last = next < rows.length ? ['', more(id, next)] : [];
    return ['More of the earlier run. Nothing ran again.', '', ...shown, ...last].join('\n');
  }
}

function more(id: string, offset: number): string {
  return `There is more of this run. Next cursor: "${id}:${offset}"`;
}
