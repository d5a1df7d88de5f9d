import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

/** Writes `key.pem` and a self-signed `cert.pem` for a host name into a folder. */
export function certificateFor(name: string, folder: string) {
  const [key, cert] = [join(folder, 'key.pem'), join(folder, 'cert.pem')];
  const words = `req -x509 -newkey rsa:2048 -nodes -subj /CN=${name} -addext subjectAltName=DNS:${name}`.split(' ');
  execFileSync('openssl', [...words, '-keyout', key, '-out', cert], { stdio: 'pipe' });
  return { key, cert };
}
