import { readAudit } from '../../src/records/audit/read.ts';
import type { AuditEntry, CallOutcome, CallRecord } from '../../src/records/types.ts';

export const OK: CallOutcome = { outcome: 'ok', durationMs: 1, resultBytes: 2 };

export const recordOf = (id, fields = {}): CallRecord => ({
  id,
  time: new Date().toISOString(),
  caller: 'user',
  server: 'files',
  tool: 'write_file',
  args: { path: 'é.txt' },
  argsComplete: true,
  decision: 'allow',
  decidedBy: 'user',
  why: 'Allowed once.',
  traceId: '0af7651916cd43dd8448eb211c80319c',
  ...fields,
});

export async function auditEntries(home, options = {}) {
  const entries: AuditEntry[] = [];
  for await (const batch of readAudit(home, options)) entries.push(...batch);
  return entries;
}
