import type { IncomingHttpHeaders } from 'node:http';
import { isIPv6 } from 'node:net';
import { PosternError } from '../../base/errors.ts';
import { Refusal } from './refusal.ts';

const LOOPBACK_NAMES = ['localhost', '127.0.0.1', '[::1]'];
const AUTHORITY = /^([\w.-]+|\[[\da-f:.]+\])(?::\d{1,5})?$/i;

/** An address as a URL spells it. */
export function inUrl(address: string): string {
  const plain = address.replace(/^::ffff:(?=\d+\.)/, '');
  return isIPv6(plain) ? `[${plain}]` : plain;
}

/** Keeps web pages out: one may point a name of its own at this machine, or post here from its own origin. */
export class AddressGuard {
  private readonly named: Set<string>;

  /** `hosts` are further names that the gateway goes by, such as a proxy's. */
  constructor(hosts: string[]) {
    this.named = new Set(hosts.map(givenName));
  }

  check({ host = '', origin }: IncomingHttpHeaders, socket: { localAddress?: string }): Refusal | undefined {
    const name = nameIn(host);
    if (
      !name ||
      !(LOOPBACK_NAMES.includes(name) || this.named.has(name) || name === inUrl(socket.localAddress ?? ''))
    ) {
      return new Refusal(403, 'The gateway does not go by the name in the Host header. Name it with --allow-host.');
    }
    if (origin === undefined) return undefined;
    const authority = /^https?:\/\/(.*)$/.exec(origin)?.[1] ?? '';
    if (authority.toLowerCase() === host.toLowerCase() || this.named.has(nameIn(authority) ?? '')) return undefined;
    return new Refusal(403, 'Requests from another origin are refused. Use a client that is not a web page.');
  }
}

function nameIn(authority: string): string | undefined {
  return AUTHORITY.exec(authority)?.[1]?.toLowerCase();
}

function givenName(host: string): string {
  const name = nameIn(inUrl(host));
  if (name) return name;
  throw new PosternError(
    'usage',
    `--allow-host ${JSON.stringify(host)} is not a host name.`,
    'Give one name, such as mcp.example.com, with no scheme, path or wildcard. Repeat the option for more.',
  );
}
