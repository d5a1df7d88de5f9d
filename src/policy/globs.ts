export type TextMatcher = (text: string) => boolean;

const TOKEN = /\\(.)|(\*+)|(\?)|\{([^{}]*,[^{}]*)\}|\[(!?)([^\]\\]+)\]|(.)/gs;
const MAX_ALTERNATIVES = 1000;
/** Marks a `*` among the sources of regular expressions, in which it can't stand alone. */
const STAR = '*';

/**
 * A glob over a name or plain text, in which `*` crosses slashes and lines as it does anything else.
 * It reads the text once for each alternative. As one regular expression, `*a*b*` would take quadratic time.
 */
export function textGlob(glob: string): TextMatcher {
  const alternatives = expand(glob).map(piecesOf);
  return (text) =>
    alternatives.some((pieces) => {
      let from = 0;
      return pieces.every((piece) => {
        piece.lastIndex = from;
        const found = piece.test(text);
        from = piece.lastIndex;
        return found;
      });
    });
}

/** Each way to choose from the braces, as a list of stars and of patterns for one character. */
function expand(glob: string): string[][] {
  let ways: string[][] = [[]];
  for (const [, escaped, star, one, choices, negated, set, plain] of glob.matchAll(TOKEN)) {
    if (choices) {
      const endings = choices.split(',').flatMap(expand);
      if (ways.length * endings.length > MAX_ALTERNATIVES) throw new Error('its braces give over 1,000 alternatives.');
      ways = ways.flatMap((way) => endings.map((ending) => [...way, ...ending]));
      continue;
    }
    const literal = (escaped ?? plain ?? '').replace(/[$()*+.?[\\\]^{|}]/, '\\$&');
    const source = star ? STAR : one ? '.' : set ? `[${negated ? '^' : ''}${set}]` : literal;
    for (const way of ways) way.push(source);
  }
  return ways;
}

/** What lies between the stars. Each piece has a fixed length, so its first match is as good as any. */
function piecesOf(way: string[]): RegExp[] {
  const pieces = [''];
  for (const source of way) pieces.push(source === STAR ? '' : pieces.pop() + source);
  pieces.push(`${pieces.pop()}$`);
  return pieces.map((source, index) => new RegExp(source, index === 0 ? 'sy' : 'sg'));
}

/** The glob that matches this text and no other. */
export function literalGlob(text: string): string {
  return text.replace(/[\\*?{}[\]]/g, '\\$&');
}
