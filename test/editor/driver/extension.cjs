// Runs a test's functions inside the extension host, as any other extension could.
const { connect } = require('node:net');
const { createInterface } = require('node:readline');
const { compileFunction } = require('node:vm');
const vscode = require('vscode');

exports.activate = (context) => {
  const socket = connect(process.env.POSTERN_TEST_DRIVER).on('error', () => socket.destroy());
  context.subscriptions.push({ dispose: () => socket.destroy() });
  const state = {};

  createInterface({ input: socket }).on('line', async (line) => {
    const { id, source, arg } = JSON.parse(line);
    let answer;
    try {
      const api = await vscode.extensions.getExtension('postern.postern').activate();
      // tsx wraps named functions in a call to `__name`.
      const run = compileFunction(`return (${source})`, ['__name'])((named) => named);
      answer = JSON.stringify({ id, value: await run({ vscode, api, state, require }, arg) });
    } catch (error) {
      const { code, suggestion, fields } = error;
      answer = JSON.stringify({ id, error: { message: error.message ?? String(error), code, suggestion, fields } });
    }
    socket.write(`${answer}\n`);
  });
};
