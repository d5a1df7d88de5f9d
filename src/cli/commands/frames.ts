import { once } from 'node:events';
import { typedPath } from '../../base/home.ts';
import { escapeControls } from '../../base/json.ts';
import { count, formatBytes, formatDuration, revealHidden } from '../../base/text.ts';
import { splitLine, tryParse } from '../../records/capture/frame.ts';
import { clockTime, nameOf, statusOf } from '../../records/capture/labels.ts';
import { Listing } from '../../records/capture/listing.ts';
import { type FrameSummary, summarize } from '../../records/capture/summary.ts';
import { Timeline } from '../../records/capture/timeline.ts';
import type { Command } from '../command.ts';

const BATCH_CHARACTERS = 64 * 1024;

export const command: Command = {
  options: { filter: { type: 'string' } },
  positionals: [1, 1],
  async run({ positionals: [file = ''], values, json, signal }) {
    const timeline = new Timeline(typedPath(file));
    try {
      const listing = new Listing(timeline, { filter: String(values.filter ?? ''), fold: false });
      while (!(await timeline.catchUp(100))) if (signal.aborted) return;
      await listing.update(timeline.table.end, 0);

      let output = '';
      for (const frame of listing.frames()) {
        const summary = summarize(timeline, frame);
        output += json ? asJson(summary, await timeline.line(frame)) : asText(summary);
        if (output.length < BATCH_CHARACTERS) continue;
        if (!process.stdout.write(output)) await once(process.stdout, 'drain', { signal }).catch(() => undefined);
        if (signal.aborted) return;
        output = '';
      }
      if (!json) output += `${listing.matched.toLocaleString('en-US')} of ${count(timeline.total, 'frame')}\n`;
      process.stdout.write(output);
      if (timeline.unreadable > 0) {
        process.stderr.write(`postern: Skipped ${count(timeline.unreadable, 'cut-off or damaged line')}.\n`);
      }
    } finally {
      timeline.close();
    }
  },
};

/** The body is spliced in as text, because parsing it would round its numbers. */
function asJson({ time, preview: _preview, ...summary }: FrameSummary, line: Buffer): string {
  const { head, bytes } = splitLine(line) ?? { bytes: Buffer.alloc(0) };
  const fields = Object.entries({
    time: new Date(time).toISOString(),
    ...summary,
    before: head?.before,
    after: head?.after,
  });
  const text = bytes.toString();
  const isJson = !head?.encoding || (head.encoding === 'text' && !head.kind && tryParse(text) !== undefined);
  const encoding = isJson ? undefined : head.encoding;
  const body = isJson ? text.trim() : JSON.stringify(encoding === 'text' ? text : bytes.toString('base64'));
  const known = JSON.stringify({ ...Object.fromEntries(fields.filter(([, value]) => value !== '')), encoding });
  return `${escapeControls(`${known.slice(0, -1)},"body":${body}}`)}\n`;
}

function asText(summary: FrameSummary): string {
  const { time, dir, server, caller, id, size, durationMs, preview, findings } = summary;
  const cells = [
    clockTime(time),
    { in: '←', out: '→', '': ' ' }[dir],
    (server || `(${caller})`).padEnd(12),
    nameOf(summary).padEnd(26),
    (id ?? '').padStart(4),
    statusOf(summary).padEnd(10),
    (size > 0 ? formatBytes(size) : '').padStart(8),
    (durationMs === undefined ? '' : formatDuration(durationMs)).padStart(7),
    preview.slice(0, 80),
  ];
  const notes = findings.map(
    ({ severity, rule, message, suggestion }) => `    ${severity} ${rule}: ${message} ${suggestion}`,
  );
  return [cells.join(' ').trimEnd(), ...notes].map((line) => `${revealHidden(line.replace(/\s/g, ' '))}\n`).join('');
}
