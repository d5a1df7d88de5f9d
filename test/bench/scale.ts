// Times each feature at its usual size and at ten times that. A ratio over 10 is work that grows faster than its input.
import { openEditor, type TestEditor } from '../editor/editor.ts';
import { fixture, scratch } from '../support/scratch.ts';
import { median } from './figures.ts';
import { painted, watch } from './painting.ts';
import * as input from './scaleInputs.ts';
import { each, GROUPS, ROUNDS, type Works } from './scaleWorks.ts';
import { trustAll } from './trust.ts';

const ROW = '.sidebar .monaco-list-row';
const { hex, toolName } = input;

export const PARTS = [...Object.keys(GROUPS), 'editor'];

export async function run(parts = PARTS) {
  const rows: object[] = [];
  for (const part of parts) {
    const [usual, of, prepare] = GROUPS[part] ?? [];
    const [small, large] = prepare
      ? [
          await inBox(async (box) => timed(await prepare(box, usual))),
          await inBox(async (box) => timed(await prepare(box, usual * 10))),
        ]
      : await inBox(inEditor);
    const size = prepare ? `${usual.toLocaleString('en-US')} ${of}` : '50 servers, 100 rules, 10,000 calls';
    for (const [work, ours] of small) rows.push({ work, size, unit: 'ms', ours, tenfold: large.get(work) });
    console.error(part, JSON.stringify([...small].map(([work, ms]) => [work, ms | 0, large.get(work)! | 0])));
  }
  return rows;
}

/** One window, whose files grow under it. A change to a file counts the 75 ms in which it must come to rest. */
async function inEditor(box) {
  box.servers(input.configured(500));
  await trustAll(box);
  box.servers({});
  const editor = await openEditor(box);
  await editor.command('postern.rules.focus');
  const figures: Array<Map<string, number>> = [];
  for (const factor of [1, 10]) {
    await input.writeAudit(box, 10_000 * factor, factor === 1 ? 0 : 10_000);
    const shows = (text, act) => untilShown(editor, text, act);
    const mark = (view, round) => `${view}-${factor}-${round}`;
    const history = (query, text) => shows(text, () => editor.command('postern.filterHistory', query));
    const onServer = (verb) => editor.command(`postern.${verb}Server`, { server: 'c0' });
    figures.push(
      await timed({
        'Servers, after a change to the config': (round) =>
          shows(mark('new', round), () =>
            box.servers({ [mark('new', round)]: fixture('trivial.mjs'), ...input.configured(50 * factor) }),
          ),
        'starting and stopping a server': () => onServer('start').then(() => onServer('stop')),
        'Rules, after a change to the policy': (round) =>
          shows(`User${100 * factor + round}`, () => input.writeRules(box, 100 * factor + round)),
        'History, filtered to the oldest call': (round) => history(`id:${hex(round)}`, toolName(round)),
        'History, filtered to recent calls': (round) => history(`tool:${toolName(9 + round)}`, toolName(9 + round)),
      }),
    );
  }
  return figures;
}

async function untilShown({ page }: TestEditor, text: string, act: () => unknown) {
  await watch(page, { selector: ROW, text });
  await act();
  await painted(page, 0);
}

async function inBox<T>(work: (box) => Promise<T>): Promise<T> {
  const box = scratch();
  return work(box).finally(box.remove);
}

async function timed(works: Works) {
  const figures = new Map<string, number>();
  for (const [name, work] of Object.entries(works)) {
    const spans: number[] = [];
    await each(/^(first|all) /.test(name) ? 1 : ROUNDS, async (round) => {
      const start = performance.now();
      await work(round);
      spans.push(performance.now() - start);
    });
    figures.set(name, median(spans));
  }
  return figures;
}
