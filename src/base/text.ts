// Controls, format characters (bidirectional, zero-width, tags) and blank fillers. Tabs and line ends are not hidden,
// and neither are the selector and the joiner inside an emoji.
const HIDDEN =
  /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}](?<![\t\n]|\r(?=\n)|\p{Extended_Pictographic}\uFE0F|[\p{Extended_Pictographic}\p{Emoji_Modifier}]\uFE0F?\u200D(?=\p{Extended_Pictographic}))/gu;

export function hasHiddenCharacters(text: string): boolean {
  return text.search(HIDDEN) !== -1;
}

/** Spells out what a reader can't see and a terminal would obey, as `⟨U+202E⟩`. */
export function revealHidden(text: string): string {
  return text.replace(HIDDEN, (found) => `⟨U+${found.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}⟩`);
}

const SHORTEST_TOKEN = 8;
export const LONGEST_TOKEN = 256;

/** How much of the end of a cut text could be the start of a secret, which masking can't know. A longer run is data. */
export function cutTokenLength(text: string): number {
  const word = /(?<![\w+/=.~-])[\w+/=.~-]*$/.exec(text.slice(-LONGEST_TOKEN))?.[0] ?? '';
  const fits = word.length >= SHORTEST_TOKEN && word.length < LONGEST_TOKEN;
  return fits && /\d/.test(word) && /[a-z]/i.test(word) ? word.length : 0;
}

/** The start of a text that is too long and not yet masked. It does not end in half of a token, unless that is all. */
export function cutShort(text: string, length: number): string {
  const head = text.slice(0, length);
  return `${head.slice(0, head.length - cutTokenLength(head)) || head}…`;
}

/** One line of at most `limit` characters, for labels and previews. */
export function oneLine(text: string, limit = 120): string {
  const line = revealHidden(text.slice(0, limit * 4).replace(/\s+/g, ' ')).trim();
  return line.length > limit || text.length > limit * 4 ? cutShort(line, limit - 1) : line;
}

/** For text that more will follow, such as a message that ends in the system's own words. */
export function sentence(text: string): string {
  return /[^.!?…\s]$/.test(text) ? `${text}.` : text;
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en-US')} ${noun}${amount === 1 ? '' : 's'}`;
}

export function formatBytes(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)} KB` : `${(bytes / 1024 ** 2).toFixed(1)} MB`;
}

export function formatDuration(ms: number): string {
  if (ms < 10) return `${ms.toFixed(1)} ms`;
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

/** The words of a name in camel case, snake case or any other, in lower case. */
export function wordsIn(name: string): string[] {
  return name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .toLowerCase()
    .split(/[^a-z]+/)
    .filter(Boolean);
}

/** The ways in which people switch a thing off in an environment variable. */
export function saysOff(text = ''): boolean {
  return /^(?:off|0|false|no)$/i.test(text.trim());
}

/** One word of a POSIX command line, in which the shell expands nothing. */
export function shellWord(text: string): string {
  return /^\w[\w.-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
