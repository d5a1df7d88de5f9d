import { randomBytes } from 'node:crypto';
import { existsSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { sha256 } from '../base/digest.ts';
import { errnoOf } from '../base/errors.ts';

let machine: string | undefined;

// A state folder may be shared with a container or another computer, where our process ids mean nothing.
function thisMachine(): string {
  const namespace = '/proc/self/ns/pid';
  return (machine ??= sha256(hostname() + (existsSync(namespace) ? readlinkSync(namespace) : '')).slice(0, 8));
}

/** A name, fit for a file, by which other processes can tell whether this one still runs. */
export function newOwner(): string {
  return `${process.pid}-${thisMachine()}-${randomBytes(4).toString('hex')}`;
}

/** True unless the owner is known to be gone. */
export function mayBeAlive(owner: string): boolean {
  const [pid, where] = owner.split('-');
  if (where !== thisMachine()) return true;
  try {
    process.kill(Number(pid), 0);
    return true;
  } catch (error) {
    return errnoOf(error) === 'EPERM';
  }
}
