import { join } from 'node:path';
import * as vscode from 'vscode';
import { PosternError } from '../../base/errors.ts';
import type { JsonObject } from '../../base/json.ts';
import { appendCall } from '../../doctor/savedCalls/append.ts';
import { textOf } from '../../doctor/savedCalls/expectations.ts';
import { readCalls } from '../../doctor/savedCalls/read.ts';
import { CALLS_SUFFIX, type Expectations } from '../../doctor/savedCalls/types.ts';
import { SECRET_PREFIX } from '../../doctor/savedCalls/variables.ts';
import type { Host } from '../../host/host.ts';
import type { CallToolResult } from '../../mcp/types.ts';
import { containsMask } from '../../records/redactor.ts';
import { plainLabel, plainMessage } from '../notify.ts';
import { showLocation } from '../textDocuments.ts';

export interface CallToSave {
  server: string;
  tool: string;
  args: JsonObject;
  /** What it gave, which the user may choose to expect from now on. */
  result?: CallToolResult;
}

const TITLE = 'Save Call';
const MAX_EXPECTED_LENGTH = 20_000;

export async function saveCall(host: Host, files: vscode.Uri[], { result, ...call }: CallToSave): Promise<void> {
  const file = await pickFile(host, files, call.server);
  if (file === undefined) return;
  const options = { title: TITLE, prompt: 'Name the call.', value: call.tool, ignoreFocusOut: true };
  const name = (await vscode.window.showInputBox(options))?.trim();
  const choice = name === undefined ? undefined : await pickExpectation(host, result);
  if (!choice) return;

  const { index, secrets } = await appendCall(host, file, {
    ...call,
    name: name === call.tool ? undefined : name,
    expect: choice.expect,
  });
  await showLocation((await readCalls(file)).calls[index] ?? { file, line: 1 });
  if (secrets.length === 0) return;
  const variables = secrets.map((secret) => SECRET_PREFIX + secret).join(', ');
  void vscode.window.showInformationMessage(
    plainMessage(`The call's secrets were left out of the file. To run it, start the editor with ${variables} set.`),
  );
}

async function pickFile({ options }: Host, files: vscode.Uri[], server: string): Promise<string | undefined> {
  const known = files.map(({ fsPath }) => fsPath).sort();
  const fresh = options.folders
    .map((folder) => join(folder, server.replace(/[^\p{L}\d_-]+/gu, '-') + CALLS_SUFFIX))
    .filter((file) => !known.includes(file));
  const items = [...known, ...fresh].map((file) => ({
    file,
    label: plainLabel(vscode.workspace.asRelativePath(file)),
    description: fresh.includes(file) ? 'new file' : undefined,
  }));
  if (items.length === 0) {
    throw new PosternError('usage', 'Saved calls are kept in the workspace, and none is open.', 'Open a folder first.');
  }
  const placeHolder = 'Choose the file to add it to';
  const file = (await vscode.window.showQuickPick(items, { title: TITLE, placeHolder, ignoreFocusOut: true }))?.file;
  if (vscode.workspace.textDocuments.some(({ uri, isDirty }) => isDirty && uri.fsPath === file)) {
    throw new PosternError('usage', `${file} has unsaved changes.`, 'Save it, then save the call again.');
  }
  return file;
}

async function pickExpectation(
  host: Host,
  result: CallToolResult | undefined,
): Promise<{ expect?: Expectations } | undefined> {
  if (!result) return {};
  const { structuredContent } = result;
  const any = result.isError ? { isError: true } : undefined;
  const same: Expectations = {
    ...any,
    ...(structuredContent === undefined ? { text: textOf(result) } : { structuredContent }),
  };
  const shown = JSON.stringify(same);
  if (same.text === '' || shown.length > MAX_EXPECTED_LENGTH || containsMask(host.redactor.maskValue(same))) {
    return { expect: any };
  }
  return vscode.window.showQuickPick(
    [
      {
        label: any ? 'Any Error' : 'Any Result',
        expect: any,
        detail: `It passes if the tool ${any ? 'reports an' : 'reports no'} error.`,
      },
      { label: 'This Result', expect: same, detail: plainLabel(shown) },
    ],
    { title: TITLE, placeHolder: 'Choose what to expect of it', ignoreFocusOut: true },
  );
}
