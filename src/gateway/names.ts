import { sha256 } from '../base/digest.ts';

// Model APIs take 64 characters, and agents put up to 14 of their own in front, as in `mcp__postern__`.
const MAX_LENGTH = 50;
const MAX_SERVER_PART = 20;
const HASH_LENGTH = 8;
const PLAIN_SERVER = /^(?!.*__)[A-Za-z][\w-]*$(?<!_)/;
const PLAIN_NAME = /^[\w-]+$(?<!_[\da-f]{8})/;

/**
 * The name under which agents see a server's tool or prompt: `SERVER__NAME` where that is safe, short and can be read
 * only one way, and otherwise a safe form that ends in a hash. It depends on nothing else, so it never changes.
 */
export function publicName(server: string, name: string): string {
  const plain = `${server}__${name}`;
  if (plain.length <= MAX_LENGTH && PLAIN_SERVER.test(server) && PLAIN_NAME.test(name)) return plain;
  const head = `${serverPart(server)}__${safe(name)}`.slice(0, MAX_LENGTH - HASH_LENGTH - 1);
  return `${head}_${sha256(JSON.stringify([server, name])).slice(0, HASH_LENGTH)}`;
}

/** Whether a public name could be one of this server's. */
export function mayBelongTo(name: string, server: string): boolean {
  return name.startsWith(`${server}__`) || name.startsWith(`${serverPart(server)}__`);
}

function serverPart(server: string): string {
  return safe(/^[A-Za-z]/.test(server) ? server : `s${server}`).slice(0, MAX_SERVER_PART);
}

function safe(text: string): string {
  return text.replace(/[^\w-]+/g, '_');
}
