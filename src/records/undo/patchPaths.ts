const UNIFIED = /^--- ([^\r\n]+)\r?\n\+\+\+ ([^\r\n]+)\r?\n(?=@@ )/gm;
const GIT_HEADER = /^diff --git (a\/[^\r\n]{1,4096}?|"a\/[^\r\n"]{1,4096}") (b\/[^\r\n]+|"b\/[^\r\n]+")/gm;
const ENVELOPE = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to): ([^\r\n]+)/gm;

/** The files that a unified, Git or `*** Begin Patch` patch names, as it spells them. Empty for any other text. */
export function patchPaths(text: string): string[] {
  const paths = new Set<string>();
  if (text.includes('*** Begin Patch')) {
    for (const [, path = ''] of text.matchAll(ENVELOPE)) paths.add(path.trim());
  }
  for (const pattern of [text.includes('diff --git ') && GIT_HEADER, text.includes('\n+++ ') && UNIFIED]) {
    for (const [, from = '', to = ''] of pattern ? text.matchAll(pattern) : []) {
      for (const path of headerPaths(unquote(from), unquote(to))) if (path) paths.add(path);
    }
  }
  return [...paths];
}

/** The old and the new file of one header, without Git's `a/` and `b/`. `/dev/null` stands for no file. */
export function headerPaths(from: string, to: string): [string | undefined, string | undefined] {
  const [before, after] = [from, to].map((name) => (name === '/dev/null' ? undefined : name));
  const prefixed = (before?.startsWith('a/') ?? true) && (after?.startsWith('b/') ?? true);
  return prefixed ? [before?.slice(2), after?.slice(2)] : [before, after];
}

const ESCAPES: Record<string, string> = { t: '\t', n: '\n', r: '\r' };

// After a tab comes a date. Git quotes an unusual name, and writes its bytes in octal.
function unquote(header: string): string {
  const name = header.split('\t', 1)[0]?.trim() ?? '';
  if (!name.startsWith('"') || !name.endsWith('"')) return name;
  return name
    .slice(1, -1)
    .replace(/((?:\\[0-3][0-7]{2})+)|\\(.)/g, (_all, octal: string | undefined, single: string) =>
      octal
        ? Buffer.from((octal.match(/\d+/g) ?? []).map((byte) => Number.parseInt(byte, 8))).toString()
        : (ESCAPES[single] ?? single),
    );
}
