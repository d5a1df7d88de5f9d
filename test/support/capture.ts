import { join } from 'node:path';
import { Capture } from '../../src/records/capture/capture.ts';
import { Listing } from '../../src/records/capture/listing.ts';
import { summarize } from '../../src/records/capture/summary.ts';
import { Timeline } from '../../src/records/capture/timeline.ts';
import { Redactor } from '../../src/records/redactor.ts';
import { scratch } from './scratch.ts';

/** A real capture in a scratch state folder, with one connection to feed. */
export function recorder(t, options = {}, box = scratch(t)) {
  const redactor = new Redactor();
  const file = join(box.root, 'capture.jsonl');
  const capture = new Capture({
    home: box.home,
    folders: [box.workspace],
    redactor,
    recording: true,
    file,
    ...options,
  });
  const timeline = new Timeline(capture.segments);
  box.defer(() => (timeline.close(), capture.close()));
  const tap = capture.tap({ side: 'server', server: 'files' });
  const raw = (dir, bytes, more = {}) => tap({ kind: 'message', dir, bytes, parsed: undefined, ...more });
  const send = (dir, message, more = {}) => raw(dir, JSON.stringify({ jsonrpc: '2.0', ...message }), more);
  const handshake = (protocolVersion = '2025-11-25') => {
    const info = { name: 'x', version: '1' };
    send('out', { id: 0, method: 'initialize', params: { protocolVersion, capabilities: {}, clientInfo: info } });
    send('in', { id: 0, result: { protocolVersion, capabilities: {}, serverInfo: info } });
  };
  const frames = (filter = '') => (capture.flush(), listFrames(timeline, filter));
  return { box, redactor, file, capture, timeline, tap, raw, send, handshake, frames };
}

export async function listFrames(timeline: Timeline, filter = '') {
  await timeline.catchUp();
  const listing = new Listing(timeline, { filter, fold: false });
  await listing.update(timeline.table.end, 0);
  return [...listing.frames()].map((frame) => summarize(timeline, frame));
}
