import { join } from 'node:path';
import type { OAuthClientInformationMixed } from '@modelcontextprotocol/client';
import { digestOf } from '../../base/digest.ts';
import { PosternError } from '../../base/errors.ts';
import { isObject, jsonOrNothing } from '../../base/json.ts';
import { withLock } from '../../base/lock.ts';
import type { Account } from './types.ts';

const VERSION = 1;

/** A sign-in as it is kept. Its client and tokens are only ever shown to the issuer that they came from. */
export interface Session {
  issuer: string;
  client: OAuthClientInformationMixed;
  /** All that the user was asked to grant, so that a step-up loses none of it. */
  scope?: string;
  accessToken?: string;
  refreshToken?: string;
  revocation?: { endpoint: string; authMethods: string[] };
}

export async function readSession(account: Account): Promise<Session | undefined> {
  const text = await account.auth.secrets.get(secretKey(account));
  if (text === undefined) return undefined;
  const stored = jsonOrNothing(text);
  if (isObject(stored) && typeof stored.version === 'number' && stored.version > VERSION) {
    const message = `The sign-in to ${account.name} was saved by a newer Postern.`;
    throw new PosternError('state_unreadable', message, 'Update Postern, or sign out of the server.');
  }
  // A damaged one holds nothing that a new sign-in doesn't replace.
  if (!isObject(stored) || typeof stored.issuer !== 'string' || !isObject(stored.client)) return undefined;
  return reportSecrets(account, stored as unknown as Session);
}

export async function writeSession(account: Account, session: Session): Promise<Session> {
  reportSecrets(account, session);
  await account.auth.secrets.store(secretKey(account), JSON.stringify({ ...session, version: VERSION }));
  return session;
}

export async function deleteSession(account: Account): Promise<void> {
  await account.auth.secrets.delete(secretKey(account));
}

/** Runs `work` while no other window or command changes this sign-in. */
export function withSessionLock<T>(account: Account, work: () => Promise<T>): Promise<T> {
  return withLock(sessionPath(account), work);
}

export function sessionPath(account: Account): string {
  return join(account.auth.home, 'sign-in', idOf(account));
}

export function reportClientSecret({ auth }: Account, { client_id, client_secret }: Session['client']): void {
  if (!client_secret) return;
  auth.onSecret(client_secret);
  auth.onSecret(basicCredentials(client_id, client_secret));
}

export function basicCredentials(id: string, secret: string): string {
  return Buffer.from(`${id}:${secret}`).toString('base64');
}

function reportSecrets(account: Account, session: Session): Session {
  for (const token of [session.accessToken, session.refreshToken]) if (token) account.auth.onSecret(token);
  reportClientSecret(account, session.client);
  return session;
}

function secretKey(account: Account): string {
  return `oauth:${idOf(account)}`;
}

// With the name, two entries for one URL can be two accounts. With the URL, a token never follows an edited entry.
function idOf({ name, launch }: Account): string {
  return digestOf([name, launch.url, launch.oauth?.clientId]).slice(0, 32);
}
