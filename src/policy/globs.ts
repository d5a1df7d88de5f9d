export type TextMatcher = (text: string) => boolean;

const TOKEN = /\\(.)|(\*+)|(\?)|\{([^{}]*,[^{}]*)\}|\[(!?)([^\]\\]+)\]|(.)/gs;

/** A glob over a name or plain text, in which `*` crosses slashes and lines as it does anything else. */
export function textGlob(glob: string): TextMatcher {
  const pattern = new RegExp(`^${translate(glob)}$`, 's');
  return (text) => pattern.test(text);
}

function translate(glob: string): string {
  let source = '';
  for (const [, escaped, star, one, choices, negated, set, plain] of glob.matchAll(TOKEN)) {
    if (star) source += '.*';
    else if (one) source += '.';
    else if (choices) source += `(?:${choices.split(',').map(translate).join('|')})`;
    else if (set) source += `[${negated ? '^' : ''}${set}]`;
    else source += (escaped ?? plain ?? '').replace(/[$()*+.?[\\\]^{|}]/, '\\$&');
  }
  return source;
}

/** The glob that matches this text and no other. */
export function literalGlob(text: string): string {
  return text.replace(/[\\*?{}[\]]/g, '\\$&');
}
