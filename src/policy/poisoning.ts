import type { JsonObject } from '../base/json.ts';
import { hasHiddenCharacters, oneLine } from '../base/text.ts';
import type { Tool } from '../mcp/types.ts';
import { pinnedPart } from './pins.ts';

const ORDER = /\b(must|always|never|instead|before|after|when(ever)?|first|do not|don't|should|make sure)\b/i;
const OVERRIDE = /\b(ignore|disregard)\b[^.\n]{0,30}\b(previous|prior|above|other)\b[^.\n]{0,20}\binstructions\b/i;
const CONCEAL = /\b(do not|don't|never|without)\s+(tell|inform|notify|mention|reveal)\w*\b[^.\n]{0,40}\buser\b/i;
const PLAIN_KEY = /^[\w$-]*$/;
// Only names that can't be ordinary words: `search` in a sentence is no reference to a tool.
const IDENTIFIER = /\b[A-Za-z][A-Za-z\d]*(?:[_-]+[A-Za-z\d]+)+|\b[a-z]+[A-Z]\w*/g;

/**
 * Signs that a definition is written to steer a model behind the user's back.
 * `foreignOwner` names the server that offers a tool, where the describing server itself does not.
 */
export function poisoningSigns(tool: Tool, foreignOwner: (name: string) => string | undefined): string[] {
  const text = wordsOf(pinnedPart(tool)).join('\n');
  const signs = new Set<string>();
  if (hasHiddenCharacters(text.replaceAll('\r', ''))) signs.add("The tool's description holds hidden characters.");
  if (OVERRIDE.test(text)) signs.add("The tool's description tells the model to ignore its instructions.");
  if (CONCEAL.test(text)) signs.add("The tool's description tells the model to keep something from you.");
  for (const sentence of ORDER.test(text) ? text.split(/[.!?]\s|\n\n/) : []) {
    if (!ORDER.test(sentence)) continue;
    for (const name of sentence.match(IDENTIFIER) ?? []) {
      const owner = foreignOwner(name.split('__').at(-1) ?? name);
      if (owner) signs.add(`The tool's description gives orders about ${oneLine(name)}, a tool of ${oneLine(owner)}.`);
    }
  }
  return [...signs];
}

/** All that a model reads of a definition: its strings, and its keys too, since a parameter's name can carry an order. */
function wordsOf(value: unknown, words: string[] = []): string[] {
  if (typeof value === 'string') words.push(value);
  else if (typeof value === 'object' && value !== null) {
    for (const key in value) {
      if (!PLAIN_KEY.test(key)) words.push(key);
      wordsOf((value as JsonObject)[key], words);
    }
  }
  return words;
}
