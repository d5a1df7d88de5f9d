import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf } from '../../base/errors.ts';
import { signInFailed } from './failures.ts';
import type { Account } from './types.ts';

export interface Callback {
  url: URL;
  state: string;
  /** The first redirect that carries `state`. Any other request is turned away, and the wait goes on. */
  response: Promise<URLSearchParams>;
  close(): void;
}

const HEADERS = {
  'content-type': 'text/html; charset=utf-8',
  'content-security-policy': "default-src 'none'; style-src 'unsafe-inline'",
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-store',
  connection: 'close',
};

/** Listens on loopback for the browser's return from the authorization page. */
export async function listenForCallback({ name, launch }: Account): Promise<Callback> {
  const state = randomBytes(32).toString('base64url');
  const server = createServer();
  const response = new Promise<URLSearchParams>((resolve) => {
    server.on('request', (request, reply) => {
      const params = new URLSearchParams(/\?(.*)/.exec(request.url ?? '')?.[1]);
      if (params.get('state') !== state) {
        reply.writeHead(400, HEADERS).end(page('This is not the sign-in that Postern is waiting for.'));
        return;
      }
      const outcome = params.has('code') ? 'Postern is finishing the sign-in.' : 'The sign-in did not go through.';
      reply.once('close', () => resolve(params));
      reply.writeHead(200, HEADERS).end(page(`${outcome} You can close this tab.`));
    });
  });

  const fixedPort = launch.oauth?.callbackPort;
  try {
    await once(server.listen(fixedPort ?? 0, '127.0.0.1'), 'listening');
  } catch (error) {
    const suggestion = 'End the other sign-in or program that has the port, or change "oauth.callbackPort".';
    throw signInFailed(name, `the browser has nowhere to return to (${messageOf(error)})`, suggestion);
  }
  // Other hosts' entries with a fixed port were registered under the name `localhost`.
  const host = fixedPort ? 'localhost' : '127.0.0.1';
  return {
    url: new URL(`http://${host}:${(server.address() as AddressInfo).port}/callback`),
    state,
    response,
    close: () => server.close().closeAllConnections(),
  };
}

function page(text: string): string {
  const style = 'color-scheme:light dark;font:16px system-ui;text-align:center;padding:30vh 1em 0';
  return `<!doctype html><html lang="en" style="${style}"><title>Postern</title><p>${text}</p></html>`;
}
