import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { oauthServer } from '../support/oauthServer.ts';
import { eventually, everything, fixture, ROOT, scratch } from '../support/scratch.ts';
import { openEditor, PATIENCE_MS, waitForText } from './editor.ts';

const SAMPLE = 'trigger-sampling-request';

test('sign-in and sampling', async (t) => {
  const box = scratch(t);
  const server = await oauthServer(box, { scope: 'read a&b+c' });
  box.servers({
    notes: { url: server.url },
    everything: everything(),
    modern: fixture('wire/stdio.mjs', '{"revision":"2026-07-28"}'),
  });
  box.write(join(box.home, 'policy.json'), { rules: [{ action: 'allow' }] });
  const editor = await openEditor(box, {
    proxy: true,
    extensions: [join(ROOT, 'test/fixtures/modelProvider')],
  });
  const { page } = editor;
  const press = async (text, name) => (await editor.notification(text)).getByRole('button', { name }).click();
  const clearNotifications = () => editor.command('notifications.clearAll');

  /** Waits for the tab that `act` opens to come back from the authorization page, and gives its address. */
  const inNewTab = async (act) => {
    const [tab] = await Promise.all([page.context().waitForEvent('page'), act()]);
    await waitForText(() => tab.innerText('body').catch(() => tab.url()), 'Postern is finishing the sign-in');
    const address = new URL(tab.url());
    await tab.close();
    return address;
  };

  await t.test('a server that needs a sign-in asks first, and the browser returns through the editor', async () => {
    const started = editor.trust('notes');
    await editor.notification('notes asks you to sign in at 127.0.0.1');
    assert.deepEqual(server.seen.authorizations, []);
    await editor.screenshot('sign-in-question');
    const returned = await inNewTab(() => press('asks you to sign in', 'Sign In'));
    await started;

    assert.equal(returned.origin, new URL(page.url()).origin);
    assert.match(returned.pathname, /^\/proxy\/\d+\/callback$/);
    assert.equal(server.seen.authorizations[0].scope, 'read a&b+c');
    assert.equal((await editor.callTool('notes', 'read')).content[0].text, 'did read');
  });

  await t.test('the sign-in outlasts the window, and is refreshed without a question', async () => {
    await editor.reload();
    server.expireAccessTokens();
    assert.equal((await editor.callTool('notes', 'read')).content[0].text, 'did read');
    assert.deepEqual(server.seen.grants, ['authorization_code', 'refresh_token']);
  });

  await t.test('Sign Out revokes the tokens, and Sign In needs no second question', async () => {
    await editor.rowMenu('Servers', 'notes', 'Sign Out');
    await editor.notification('Signed out of notes');
    assert.equal(server.seen.revoked.length, 2);
    await clearNotifications();
    await inNewTab(() => editor.rowMenu('Servers', 'notes', 'Sign In'));
    assert.equal((await editor.callTool('notes', 'read')).content[0].text, 'did read');
  });

  await t.test('a step-up can be given up while the browser is open', async () => {
    server.settings.routes = { '/authorize': () => [200, 'Who are you?'] };
    const refused = assert.rejects(editor.callTool('notes', 'write'), { code: 'sign_in_required' });
    const [tab] = await Promise.all([page.context().waitForEvent('page'), press('asks you to sign in', 'Sign In')]);
    await tab.close();
    await press('Continue in your browser', 'Cancel');
    await refused;
    await clearNotifications();
  });

  const offersSampling = async () =>
    JSON.stringify(await editor.evaluate(({ api }) => api.listTools())).includes(SAMPLE);
  const modelRequests = () => editor.command('parrots.requests');
  const sample = async (args) => (await editor.callTool('everything', SAMPLE, args)).content[0].text;

  await t.test('sampling is declared only once there is a model', async () => {
    await editor.trust('everything');
    await editor.callTool('everything', 'echo', { message: 'up' });
    assert.equal(await offersSampling(), false);

    await editor.command('parrots.offer');
    const models = () => editor.evaluate(async ({ vscode }) => (await vscode.lm.selectChatModels()).length);
    await eventually(models, PATIENCE_MS);
    await editor.command('postern.restartServer', { server: 'everything' });
    // The server now has a tool that it lacked when it was trusted.
    assert.equal((await box.cli(['trust', 'everything', '--yes'])).status, 0);
    await eventually(offersSampling, PATIENCE_MS);
  });

  await t.test('the user sees the whole request, and a denied one reaches no model', async () => {
    const answer = sample({ prompt: 'Say [this](command:x)\u202e\nand more.' });
    // Under the pointer, a notification does not fade.
    await (await editor.notification('everything asks to send 2 messages to Macaw')).hover();
    const text = await editor.documentText('SYSTEM');
    assert.match(text, /SYSTEM\n {4}You are a helpful test server.\n\nUSER\n.*\(command:x\)⟨U\+202E⟩\n {4}and more/);
    await editor.screenshots('sampling');
    await press('asks to send', 'Deny');
    assert.match(await answer, /did not let everything use a model/);
    assert.deepEqual(await modelRequests(), []);
  });

  await t.test('an allowed request goes to the chosen model, and its answer is cut at the limit', async () => {
    const answer = sample({ prompt: 'one two three four five six seven eight nine ten', maxTokens: 6 });
    await press('to Macaw', 'Change Model');
    await editor.pick('Kea');
    await press('to Kea', 'Allow');
    const result = JSON.parse((await answer).replace(/^.*\n/, ''));
    assert.deepEqual([result.model, result.stopReason], ['Kea', 'maxTokens']);
    assert.match(result.content.text, /^Resource .* one/);
    assert.doesNotMatch(result.content.text, /five/);
    const [{ texts, modelOptions }] = await modelRequests();
    assert.equal(texts[0], 'You are a helpful test server.');
    assert.deepEqual(modelOptions, { max_tokens: 6, temperature: 0.7 });
  });

  await t.test('a server of 2026-07-28 is answered the same way, and a denial ends its call', async () => {
    await editor.trust('modern');
    const messages = [{ role: 'user', content: { type: 'text', text: 'Polly' } }];
    const ask = () =>
      editor.callTool('modern', 'ask', { method: 'sampling/createMessage', params: { messages, maxTokens: 50 } });
    const refused = assert.rejects(ask(), { code: 'denied' });
    await press('modern asks to send 1 message', 'Deny');
    await refused;
    assert.equal((await modelRequests()).length, 1);
    await clearNotifications();

    const answer = ask();
    await press('modern asks to send 1 message', 'Allow');
    const { model, content } = JSON.parse((await answer).content[0].text);
    assert.equal(model, 'Macaw');
    assert.match(content.text, /Polly/);
  });
});
