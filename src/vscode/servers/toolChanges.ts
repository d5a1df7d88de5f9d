import * as vscode from 'vscode';
import { canonicalJson } from '../../base/json.ts';
import { count, revealHidden } from '../../base/text.ts';
import type { Host } from '../../host/host.ts';
import type { Tool } from '../../mcp/types.ts';
import { plainMessage } from '../notify.ts';
import { showDiff } from '../textDocuments.ts';
import { review, REVIEW_LANGUAGE } from './review.ts';

/** Shows how one tool, or all of a server's, differ from what was accepted, and accepts exactly what was shown. */
export async function reviewToolChanges(host: Host, server: string, tool?: string): Promise<void> {
  const views = host.tools.list(server).filter((view) => tool === undefined || view.tool.name === tool);
  const changes = views.flatMap(({ change, flags }) => (change ? [{ ...change, flags }] : []));
  if (changes.length === 0) {
    return void vscode.window.showInformationMessage(plainMessage(`No tool of ${server} is waiting for review.`));
  }
  const subject = tool ?? count(changes.length, 'tool');
  const heading = `${revealHidden(`Changes to ${subject} of ${server}`)}\n\n\n`;
  const shown = (definition: Tool): string => definitionText(host.redactor.maskValue(definition));
  const { changeLine, diffTool } = await import('../../doctor/diff/tool.ts');
  const notes = ({ before, after, flags }: (typeof changes)[number]): string => {
    const meaning = before
      ? diffTool(...host.redactor.maskValue([before, after] as const)).map(changeLine)
      : ['A new tool.'];
    return [...flags.map((flag) => `⚠ ${flag}`), ...meaning].map((line) => `${revealHidden(line)}\n`).join('');
  };
  const sides = {
    name: `tools.${REVIEW_LANGUAGE}`,
    before: heading + changes.map(({ before }) => (before ? shown(before) : '')).join(''),
    after: heading + changes.map((change) => notes(change) + shown(change.after)).join(''),
  };
  const accepted = await review({
    title: `${server}: ${subject} (Accepted ↔ Now)`,
    show: (title) => showDiff(title, sides),
    question: `Accept the changes to ${subject} of ${server}?`,
    yes: 'Accept',
    no: 'Not Now',
  });
  const definitions = changes.map(({ after }) => after);
  if (accepted) await host.tools.accept(server, definitions);
}

/** Keys are sorted, so that only real changes show in a diff. */
export function definitionText(tool: Tool): string {
  const { name, description, ...rest } = JSON.parse(canonicalJson(tool)) as Tool;
  return `${revealHidden(JSON.stringify({ name, description, ...rest }, undefined, 2))}\n`;
}
