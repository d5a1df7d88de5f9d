import { lookup } from 'node:dns/promises';
import { BlockList, isIP } from 'node:net';

export type Resolve = (hostname: string) => Promise<string[]>;
type Zone = 'loopback' | 'link-local' | 'private' | 'public';

const RANGES: Array<[Zone, string[]]> = [
  ['loopback', ['127.0.0.0/8', '0.0.0.0/8', '::/127']],
  ['link-local', ['169.254.0.0/16', 'fe80::/10']],
  ['private', ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '100.64.0.0/10', 'fc00::/7', 'fec0::/10']],
];

/**
 * Why a sign-in address that `server` supplied must not be used, if it must not. A server may not send us, or the
 * user's browser, anywhere more private than where it is itself.
 */
export async function addressProblem(target: URL, server: URL, resolve = resolveName): Promise<string | undefined> {
  if (target.username || target.password) return 'holds a user name or password';
  // By name alone: a remote server controls what its own name resolves to.
  const serverIsLocal = isLoopback(server);
  if (target.protocol === 'http:' && serverIsLocal && isLoopback(target)) return undefined;
  if (target.protocol !== 'https:') return 'is not https';
  if (target.hostname === server.hostname) return undefined;

  const zones = await zonesOf(target, resolve);
  if (zones.includes('link-local')) return 'is a link-local address';
  if (serverIsLocal) return undefined;
  if (zones.includes('loopback')) return 'is on this machine, and the server is not';
  if (!zones.includes('private')) return undefined;
  const serverZones = await zonesOf(server, resolve);
  const inside = serverZones.length > 0 && !serverZones.includes('public');
  return inside ? undefined : 'is on a private network, and the server is not';
}

export function isLoopback(url: URL): boolean {
  return literalZone(url) === 'loopback';
}

function literalZone({ hostname }: URL): Zone | undefined {
  if (/(^|\.)localhost\.?$/.test(hostname)) return 'loopback';
  const address = hostname.replace(/^\[|\]$/g, '');
  return isIP(address) ? zoneOf(address) : undefined;
}

async function zonesOf(url: URL, resolve: Resolve): Promise<Zone[]> {
  const literal = literalZone(url);
  return literal ? [literal] : (await resolve(url.hostname)).map(zoneOf);
}

function zoneOf(address: string): Zone {
  const family = (text: string): 'ipv4' | 'ipv6' => (text.includes(':') ? 'ipv6' : 'ipv4');
  for (const [zone, ranges] of RANGES) {
    const list = new BlockList();
    for (const range of ranges) {
      const [network = '', prefix] = range.split('/');
      list.addSubnet(network, Number(prefix), family(network));
    }
    if (list.check(address, family(address))) return zone;
  }
  return 'public';
}

// Behind a proxy, outside names often don't resolve here. Such a name can't lead to this network either.
const resolveName: Resolve = (hostname) =>
  lookup(hostname, { all: true }).then(
    (found) => found.map(({ address }) => address),
    () => [],
  );
