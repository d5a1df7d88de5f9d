import { openEditor, type TestEditor } from '../editor/editor.ts';
import { eventually, fixture, scratch } from '../support/scratch.ts';
import { median } from './figures.ts';
import { trustAll } from './trust.ts';

const PEER = "VS Code's MCP client through lm.invokeTool";
const ROUNDS = 5;

export async function run() {
  const box = scratch();
  try {
    return await calls(box);
  } finally {
    await box.remove();
  }
}

/** Both clients read the same `.vscode/mcp.json`, and each runs its own process of the same server. */
async function calls(box) {
  box.write('.vscode/mcp.json', { servers: { trivial: fixture('trivial.mjs') } });
  await trustAll(box, { list: true });
  const editor = await openEditor(box, { settings: { 'chat.disableAIFeatures': false } });
  await eventually(async () => {
    await editor.command('workbench.mcp.startServer', '*', { waitForLiveTools: true });
    return editor.evaluate(({ vscode }) => vscode.lm.tools.some(({ name }) => name.endsWith('trivial_echo')));
  });

  const compare = async (tool, input, length, counts) => {
    const times = { ours: [] as number[], peer: [] as number[] };
    // The sides take turns, so that a change in the machine's load meets both. The first round only warms up.
    for (let round = 0; round <= ROUNDS; round++) {
      for (const side of ['ours', 'peer']) {
        const taken = await time(editor, { side, tool, input, length, count: counts[side] });
        if (round > 0) times[side].push(...taken);
      }
    }
    return { unit: 'ms', ours: median(times.ours), peer: median(times.peer), peerName: PEER };
  };
  const bytes = 8 * 1024 * 1024;
  return [
    {
      work: 'A small call from another extension, p50',
      ...(await compare('echo', { text: 'hello' }, 5, { ours: 500, peer: 100 })),
      target: '20x faster',
    },
    {
      work: 'An 8 MB result to another extension, p50',
      ...(await compare('big', { bytes }, bytes, { ours: 2, peer: 2 })),
      target: '10x faster',
    },
  ];
}

function time(editor: TestEditor, plan): Promise<number[]> {
  return editor.evaluate(async ({ vscode, api }, { side, tool, input, length, count }) => {
    const peerTool = vscode.lm.tools.find(({ name }) => name.endsWith(`trivial_${tool}`))!.name;
    const call =
      side === 'ours'
        ? async () => (await api.callTool('trivial', tool, input)).content[0].text
        : async () => ((await vscode.lm.invokeTool(peerTool, { input } as any)).content[0] as any).value;
    const times: number[] = [];
    while (times.length < count) {
      const start = performance.now();
      const text = await call();
      times.push(performance.now() - start);
      if (text.length !== length) throw new Error(`${side} gave ${text.length} characters, not ${length}.`);
    }
    return times;
  }, plan);
}
