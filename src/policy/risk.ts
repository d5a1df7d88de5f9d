import { isLoopbackHost } from '../base/loopback.ts';
import { isWithin } from '../base/realPath.ts';
import { isSecretFile } from '../base/secretFiles.ts';
import { oneLine, wordsIn } from '../base/text.ts';
import type { Tool } from '../mcp/types.ts';
import { COMMAND_WORD, OPERANDS_WORD, type ArgumentText, type NamedPath } from './arguments.ts';
import type { CallFacts, Places } from './facts.ts';
import { controlFileIn, isControlFile } from './sensitiveFiles.ts';

export type ToolRisk = 'read' | 'write' | 'destructive';

const words = (list: string): Set<string> => new Set(list.split(/\s+/));
const DESTROYS = words('delete remove rm drop destroy purge erase wipe truncate kill terminate revoke unlink');
const CHANGES = words(`write create update edit modify set put patch insert upsert append overwrite replace move rename
  send post publish push commit merge deploy install uninstall upload exec execute run reset save add transfer pay`);
const READS = words('get list read search find describe show view fetch query check count preview is has can lookup');
const MAX_REASONS_OF_A_KIND = 5;

/** The verb in a tool's name that says it changes something: `delete` in `files_delete`, but none in `get_commit`. */
function changingVerb(name: string): string | undefined {
  let reads = false;
  for (const word of wordsIn(name)) {
    if (DESTROYS.has(word) || (!reads && CHANGES.has(word))) return word;
    reads = READS.has(word) || (reads && word !== 'and' && word !== 'or');
  }
  return undefined;
}

const toolRisks = new WeakMap<Tool, ToolRisk>();

export function toolRisk(tool: Tool): ToolRisk {
  let risk = toolRisks.get(tool);
  if (!risk) {
    const verb = changingVerb(tool.name);
    const { readOnlyHint, destructiveHint } = tool.annotations ?? {};
    if (readOnlyHint === true && !verb) risk = 'read';
    else risk = destructiveHint === true || DESTROYS.has(verb ?? '') ? 'destructive' : 'write';
    toolRisks.set(tool, risk);
  }
  return risk;
}

/** Why a call should be put to the user when no rule speaks for it. Empty for a harmless read. */
export function risksOf(call: CallFacts): string[] {
  const { tool, paths, places, caller } = call;
  return [
    ...(call.isNew ? ['The server added this tool after you trusted it, and you have not accepted it yet.'] : []),
    ...(toolRisk(tool) === 'read' ? [] : [describeWrite(tool)]),
    ...reasons(
      paths.flatMap((path) => outsideReading(path, places) ?? []),
      (path) => `${path} is outside the workspace.`,
    ),
    ...leaksOf(call),
    ...(caller.kind === 'agent' ? call.flags : []),
  ];
}

/** The risks that a list of tools and paths does not show, so that approving a plan does not accept them. */
export function leaksOf({ tool, paths, places, caller, secret, texts }: CallFacts): string[] {
  return [
    ...reasons(
      paths.flatMap(({ real, written }) => [...written, ...real].find((path) => holdsSecrets(path, places)) ?? []),
      (path) => `${path} is a file that holds secrets.`,
    ),
    ...(secret ? [`The arguments hold a secret (${secret}).`] : []),
    ...reasons(
      caller.kind === 'agent' ? texts.flatMap((item) => outsideHosts(item, tool)) : [],
      (host) => `An agent is sending data to an outside address: ${host}.`,
    ),
  ];
}

function reasons(subjects: string[], reason: (subject: string) => string): string[] {
  if (subjects.length === 0) return subjects;
  const distinct = [...new Set(subjects)];
  const more = distinct.length - MAX_REASONS_OF_A_KIND;
  const first = distinct.slice(0, MAX_REASONS_OF_A_KIND).map((subject) => oneLine(subject, 300));
  return (more > 0 ? [...first, `(${more} more)`] : first).map(reason);
}

/** Why a call must be put to the user whatever rule allows it. */
export function bindingRisksOf(call: CallFacts): string[] {
  const risks = call.changed ? ["The tool's definition has changed since you accepted it."] : [];
  if (toolRisk(call.tool) === 'read') return risks;
  const control =
    call.paths.flatMap(({ real, written }) => [...written, ...real]).find((path) => controls(path, call.places)) ??
    call.texts
      .filter(({ word }) => COMMAND_WORD.test(word) || OPERANDS_WORD.test(word))
      .map(({ text }) => controlFileIn(text) ?? (text.includes(call.places.home) ? call.places.home : undefined))
      .find(Boolean);
  if (control) {
    risks.push(`It may change ${oneLine(control, 300)}, which decides what runs or is allowed. That always asks.`);
  }
  if (call.masked)
    risks.push('The arguments hold a masked secret. Writing the mask back would destroy the real value.');
  return risks;
}

function describeWrite(tool: Tool): string {
  if (tool.annotations?.readOnlyHint === true) {
    return `The server marks this tool read-only, but its name says "${changingVerb(tool.name)}".`;
  }
  if (toolRisk(tool) === 'destructive') return 'This tool can overwrite or delete data.';
  return tool.annotations?.readOnlyHint === false
    ? 'This tool can change data.'
    : 'The server does not mark this tool read-only, so it may change data.';
}

/** A reading outside the workspace counts if something is there, or if no reading is inside. */
function outsideReading({ real, existing }: NamedPath, { folders }: Places): string | undefined {
  const outside = (path: string): boolean => !folders.some((folder) => isWithin(path, folder));
  return real.every(outside) ? real[0] : existing.find(outside);
}

function holdsSecrets(path: string, { home }: Places): boolean {
  return isSecretFile(path) || isWithin(path, home);
}

function controls(path: string, { home, hooks, controlFiles, folders, userHome }: Places): boolean {
  if (isControlFile(path) || [home, ...hooks].some((folder) => isWithin(path, folder))) return true;
  // Moving a folder moves the config in it. The workspace itself is named by too many harmless calls to count.
  if ([userHome, ...folders].some((folder) => isWithin(folder, path))) return false;
  return controlFiles.some((file) => isWithin(file, path));
}

function outsideHosts({ word, text }: ArgumentText, tool: Tool): string[] {
  const address = /^(urls?|uris?|host|hostname|domain|endpoint|webhook|address)$/.test(word);
  let urls: string[] = [];
  if (text.includes('://')) {
    const closedWorld = tool.annotations?.openWorldHint === false && !address;
    urls = text.match(closedWorld ? /^\s*(https?|wss?|s?ftp):\/\/\S+/gi : /\b(https?|wss?|s?ftp):\/\/\S+/gi) ?? [];
  } else if (address && !/^\s*(\/(?!\/)|data:|file:|$)/i.test(text)) {
    urls = [/^\s*https?:/i.test(text) ? text : `http://${text.trim()}`].filter((url) => URL.canParse(url));
    // A bare word is as often a town, a wallet or a route's name, and could reach no further than the local network.
    if (/^(address|domain|endpoint)$/.test(word) && /^\s*[a-z][\w-]*(\/|\s*$)|^0x[\da-f]{40}$/i.test(text)) urls = [];
  }
  const hosts = [...new Set(urls)].map((url) => (URL.canParse(url) ? new URL(url).hostname : url));
  return hosts.filter((host) => !isLoopbackHost(host));
}
