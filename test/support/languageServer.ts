import { spawn } from 'node:child_process';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { createMessageConnection, StreamMessageReader, StreamMessageWriter } from 'vscode-jsonrpc/node';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { UPDATE } from '../../src/language/protocol.ts';
import { eventually, ROOT } from './scratch.ts';

/** The built language server in its own process, spoken to over LSP. */
export async function startLanguageServer(box) {
  const child = spawn(process.execPath, [join(ROOT, 'dist/language.js'), '--stdio'], {
    env: box.env,
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const connection = createMessageConnection(
    new StreamMessageReader(child.stdout),
    new StreamMessageWriter(child.stdin),
  );
  box.defer(() => [connection.dispose(), child.kill()]);
  const published = new Map();
  connection.onNotification('textDocument/publishDiagnostics', (params: any) => void published.set(params.uri, params));
  connection.onRequest('workspace/codeLens/refresh', () => null);
  connection.listen();
  const initializationOptions = { home: box.home };
  await connection.sendRequest('initialize', { processId: process.pid, capabilities: {}, initializationOptions });
  await connection.sendNotification('initialized', {});
  let version = 0;

  /** Opens text under a path. A `‸` in it is the cursor. */
  async function open(path, content) {
    const marked = typeof content === 'string' ? content : JSON.stringify(content, undefined, 2);
    const uri = pathToFileURL(resolve(box.workspace, path)).href;
    const text = marked.replace('‸', '');
    const document = TextDocument.create(uri, 'jsonc', ++version, text);
    const textDocument = { uri };
    const position = document.positionAt(marked.indexOf('‸'));
    await connection.sendNotification('textDocument/didClose', { textDocument });
    await connection.sendNotification('textDocument/didOpen', {
      textDocument: { uri, languageId: 'jsonc', version: document.version, text },
    });
    const ask = (method, params = {}): Promise<any> =>
      connection.sendRequest(`textDocument/${method}`, { textDocument, ...params });
    const diagnostics = async () =>
      (await eventually(() => published.get(uri)?.version === document.version && published.get(uri))).diagnostics;
    const items = async () => (await ask('completion', { position }))?.items ?? [];
    return {
      diagnostics,
      items,
      /** Each diagnostic as `SEVERITY CODE MARKED_TEXT`. */
      marks: async () =>
        (await diagnostics()).map(
          ({ severity, code, range }) =>
            `${['', 'error', 'warning', 'note'][severity]} ${code} ${document.getText(range)}`,
        ),
      labels: async () => (await items()).map(({ label }) => label),
      hover: async () => (await ask('hover', { position }))?.contents,
      lenses: async () => (await ask('codeLens')).map(({ command }) => command),
      async fixes() {
        const found = await diagnostics();
        return ask('codeAction', { range: found[0].range, context: { diagnostics: found } });
      },
      edited: (action) => TextDocument.applyEdits(document, action.edit.changes[uri]),
    };
  }

  async function update(message) {
    published.clear();
    await connection.sendNotification(UPDATE, message);
  }

  return { open, update };
}
