import type { RequestOptions } from '../mcp/types.ts';
import type { Redactor } from '../records/redactor.ts';

type Listener = RequestOptions['onProgress'];

/** Progress goes on to agents and to logs, and its message is the server's own text. */
export function maskedProgress(listener: Listener, redactor: Redactor): Listener {
  return listener && ((progress) => listener(redactor.maskValue(progress)));
}
