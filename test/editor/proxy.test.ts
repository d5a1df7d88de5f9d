import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createServer } from 'node:tls';
import { certificateFor } from '../support/certificate.ts';
import { scratch } from '../support/scratch.ts';
import { httpPeer, MODERN } from '../support/wire.ts';
import { openEditor } from './editor.ts';

const NAME = 'mcp.invalid';

/** A proxy that answers for the server, in a tunnel too, so the name is never looked up. */
async function startProxy(t, box) {
  const proxy = await httpPeer(t, { revision: MODERN });
  const { key, cert } = certificateFor(NAME, box.root);
  const secure = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (socket) =>
    proxy.server.emit('connection', socket),
  );
  const tunnels: string[] = [];
  proxy.server.on('connect', ({ url }, socket) => {
    tunnels.push(url!);
    socket.write('HTTP/1.1 200 Connection established\r\n\r\n');
    (url!.endsWith(':443') ? secure : proxy.server).emit('connection', socket);
  });
  return { origin: proxy.origin, cert, tunnels };
}

test('servers behind a proxy', async (t) => {
  const box = scratch(t);
  const { origin, cert, tunnels } = await startProxy(t, box);
  const config = box.servers({ plain: { url: `http://${NAME}/mcp` }, secure: { url: `https://${NAME}/mcp` } });
  box.write(join(box.home, 'policy.json'), { rules: [{ action: 'allow' }] });

  await t.test('the CLI tunnels to an https:// server, and checks its certificate', async () => {
    const words = ['call', 'secure', 'echo', '--args', '{"text":"hi"}', '--config', config, '--json'];
    const untrusted = await box.cli(words, { HTTPS_PROXY: origin });
    assert.match(untrusted.json.error.message, /its certificate is not trusted/);
    assert.match(untrusted.json.error.suggestion, /For the CLI, .* NODE_EXTRA_CA_CERTS/);
    const trusted = await box.cli(words, { HTTPS_PROXY: origin, NODE_EXTRA_CA_CERTS: cert });
    assert.equal(trusted.json.content[0].text, 'hi');
    assert.deepEqual([...new Set(tunnels.splice(0))], [`${NAME}:443`]);
  });

  await t.test('the editor follows its http.proxy setting, and trusts the system’s certificates', async () => {
    // Node takes the system's certificates from SSL_CERT_FILE.
    const settings = { 'http.proxy': origin, 'http.systemCertificatesNode': true };
    const editor = await openEditor(box, { settings, env: { SSL_CERT_FILE: cert } });
    for (const server of ['plain', 'secure']) {
      await editor.trust(server);
      assert.equal((await editor.callTool(server, 'echo', { text: server })).content[0].text, server);
    }
    assert.ok(tunnels.includes(`${NAME}:443`));
  });
});
