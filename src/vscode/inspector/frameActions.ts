import { rmSync } from 'node:fs';
import { mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as vscode from 'vscode';
import type { FrameAction } from '../../../webview/inspector/messages.ts';
import { PosternError } from '../../base/errors.ts';
import { formatBytes } from '../../base/text.ts';
import { tryParse } from '../../records/capture/frame.ts';
import { indent } from '../../records/capture/jsonText.ts';
import { clockTime, nameOf } from '../../records/capture/labels.ts';
import {
  capturedCall,
  commandLineOf,
  editableArguments,
  replayArguments,
  savableArguments,
} from '../../records/capture/replay.ts';
import type { Timeline } from '../../records/capture/timeline.ts';
import { containsMask } from '../../records/redactor.ts';
import type { Editor } from '../editor.ts';
import { showDiff, showText } from '../textDocuments.ts';

/** Indenting more would hold up the extension host. The editor can format it instead. */
const INDENT_BYTES = 256 * 1024;
/** The editor refuses in-memory documents from about 50 MB. */
const IN_MEMORY_BYTES = 32 * 1024 * 1024;

export async function actOnFrame(
  editor: Editor,
  timeline: Timeline,
  action: FrameAction,
  frame: number,
): Promise<void> {
  if (action === 'open') return openFrame(editor, timeline, frame);
  if (action === 'copyJson') return copy(readable(await timeline.bytes(frame)), 'Copied the frame');

  const call = await capturedCall(timeline, frame);
  const { server, tool } = call;
  if (action === 'copyCommand') {
    return copy(
      commandLineOf(call),
      containsMask(call.json) ? 'Copied. Fill in its masked secrets.' : 'Copied the command',
    );
  }
  if (action === 'edit') {
    await vscode.commands.executeCommand('postern.openTool', { server, tool, args: editableArguments(call) });
    return;
  }
  if (action === 'save') {
    await vscode.commands.executeCommand('postern.saveCall', { server, tool, args: savableArguments(call) });
    return;
  }
  const args = replayArguments(call);
  if (typeof timeline.source === 'string') await vscode.commands.executeCommand('postern.showFrames');
  await editor.host.callTool({ server, tool, args, caller: { name: 'user', kind: 'user' } });
}

export async function compareFrames(timeline: Timeline, first: number, second: number): Promise<void> {
  const side = async (frame: number): Promise<string> => {
    const bytes = await timeline.bytes(frame);
    if (bytes.length <= IN_MEMORY_BYTES) return readable(bytes);
    const message = `A frame of over ${formatBytes(IN_MEMORY_BYTES)} can't be compared here.`;
    throw new PosternError('limit_exceeded', message, 'Open each in an editor tab, and compare the two files.');
  };
  const title = `${titleOf(timeline, first)} ↔ ${titleOf(timeline, second)}`;
  await showDiff(title, {
    name: `frame${extensionOf(timeline, first)}`,
    before: await side(first),
    after: await side(second),
  });
}

async function openFrame({ context }: Editor, timeline: Timeline, frame: number): Promise<void> {
  const bytes = await timeline.bytes(frame);
  const extension = extensionOf(timeline, frame);
  if (bytes.length <= IN_MEMORY_BYTES) return showText(titleOf(timeline, frame) + extension, readable(bytes));
  const folder = await mkdtemp(join(tmpdir(), 'postern-frame-'));
  context.subscriptions.push({ dispose: () => rmSync(folder, { recursive: true, force: true }) });
  const file = join(folder, `frame${extension}`);
  await writeFile(file, bytes);
  await vscode.commands.executeCommand('vscode.open', vscode.Uri.file(file));
}

function readable(bytes: Buffer): string {
  const text = bytes.toString();
  return bytes.length <= INDENT_BYTES && typeof tryParse(text) === 'object' ? indent(text) : text;
}

function titleOf({ table }: Timeline, frame: number): string {
  return `${nameOf(table.shape(frame))} ${clockTime(table.columns.time.get(frame))}`;
}

function extensionOf({ table }: Timeline, frame: number): string {
  return ['stderr', 'junk', 'partial', 'oversize'].includes(table.shape(frame).kind) ? '.txt' : '.json';
}

async function copy(text: string, note: string): Promise<void> {
  await vscode.env.clipboard.writeText(text);
  vscode.window.setStatusBarMessage(note, 5000);
}
