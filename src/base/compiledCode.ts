import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';
import { makePrivateFolder, PRIVATE_FILE } from './home.ts';

const DIGEST_BYTES = 32;
const MAX_FILES = 64;
/** By then a start has run, and so compiled, the functions that the next one will need. */
const SETTLED_MS = 5000;

const unsaved = new Set<() => void>();

/**
 * Compiles `source`, with V8's bytecode from the last start if there is some under the path `stem`, and otherwise
 * leaves that there for the next. It is only a cache, so failing to read or write it is no failure.
 */
export function compileCached(source: string, filename: string, stem: string): Script {
  const tag = versionTag();
  const file = `${stem}-${tag}`;
  const cachedData = read(file, source);
  const script = new Script(source, { filename, cachedData });
  if (cachedData && !script.cachedDataRejected) return script;
  const keep = (): void => {
    try {
      if (!unsaved.delete(keep) || versionTag() !== tag) return;
      if (existsSync(dirname(dirname(file)))) write(file, source, script.createCachedData());
    } catch {
      // The next start compiles it again.
    }
  };
  if (!process.listeners('exit').includes(keepAll)) process.on('exit', keepAll);
  unsaved.add(keep);
  setTimeout(keep, SETTLED_MS).unref();
  return script;
}

/** V8 refuses bytecode of another version, processor or set of flags, and a server changes its flags as it starts. */
function versionTag(): number {
  return process.getBuiltinModule('node:v8').cachedDataVersionTag();
}

function keepAll(): void {
  for (const keep of unsaved) keep();
}

/** V8 checks its own version, but only the length of the source, and damaged bytecode would crash it. */
function digest(source: string, bytecode: Buffer): Buffer {
  return createHash('sha256').update(source).update(bytecode).digest();
}

function read(file: string, source: string): Buffer | undefined {
  try {
    const bytes = readFileSync(file);
    const bytecode = bytes.subarray(DIGEST_BYTES);
    return digest(source, bytecode).equals(bytes.subarray(0, DIGEST_BYTES)) ? bytecode : undefined;
  } catch {
    return undefined;
  }
}

function write(file: string, source: string, bytecode: Buffer): void {
  const folder = dirname(file);
  const partial = `${file}.${process.pid}`;
  makePrivateFolder(folder);
  const newestFirst = readdirSync(folder)
    .map((name) => ({ path: join(folder, name), written: statSync(join(folder, name)).mtimeMs }))
    .sort((a, b) => b.written - a.written);
  for (const { path } of newestFirst.slice(MAX_FILES - 1)) rmSync(path, { force: true });
  try {
    writeFileSync(partial, Buffer.concat([digest(source, bytecode), bytecode]), { mode: PRIVATE_FILE });
    renameSync(partial, file);
  } finally {
    // The part that a full disk accepted is room that the audit needs.
    rmSync(partial, { force: true });
  }
}
