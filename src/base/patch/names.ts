const ESCAPES: Record<string, string> = { t: '\t', n: '\n', r: '\r' };

export interface Names {
  /** Absent for `/dev/null`. */
  from?: string;
  to?: string;
  /** Whether they came with Git's `a/` and `b/`. */
  prefixed: boolean;
}

/** The old and the new file of one header, without Git's prefixes. */
export function headerNames(oldName: string, newName: string): Names {
  const [from, to] = [unquote(oldName), unquote(newName)].map((name) => (name === '/dev/null' ? undefined : name));
  const prefixed = (from?.startsWith('a/') ?? true) && (to?.startsWith('b/') ?? true);
  return prefixed ? { from: from?.slice(2), to: to?.slice(2), prefixed } : { from, to, prefixed };
}

/** The two names after `diff --git`, which may hold spaces. */
export function gitNames(text: string): Names {
  const middle = (text.length - 1) / 2;
  const twice = text[middle] === ' ' && text.slice(3, middle) === text.slice(middle + 4);
  const at = twice ? middle : text.search(/ "?b\//);
  const space = at === -1 ? text.indexOf(' ') : at;
  return headerNames(text.slice(0, space), text.slice(space + 1));
}

// After a tab comes a date. Git quotes an unusual name, and writes its bytes in octal.
export function unquote(header: string): string {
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
