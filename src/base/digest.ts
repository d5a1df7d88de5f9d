import { hash } from 'node:crypto';
import { canonicalJson } from './json.ts';

export function sha256(data: string | Uint8Array): string {
  return hash('sha256', data);
}

/** Equal for equal JSON values, whatever the order of their keys. */
export function digestOf(value: unknown): string {
  return sha256(canonicalJson(value));
}
