import { isToml } from '../document.ts';

const JSON_TOKEN = /("(?:[^"\\\n]|\\.)*")(\s*:)?|\/\/.*|\/\*[^]*?\*\/|\d{6,}/g;
const TOML_TOKEN =
  /"""(?:[^\\]|\\[^])*?"{3,5}|'''[^]*?'{3,5}|("(?:[^"\\\n]|\\.)*"|'[^'\n]*')(?=([ \t]*[=.])?)|#.*|\d{6,}/g;

/**
 * A config's layout and keys, for a diff. A token can look like anything and stand anywhere, so every comment is
 * hidden, and every value but those in `shown`.
 */
export function withValuesHidden(file: string, text: string, shown: string[]): string {
  const literals = new Set(shown.map((value) => JSON.stringify(value)));
  const toml = isToml(file);
  return text.replace(toml ? TOML_TOKEN : JSON_TOKEN, (token, quoted?: string, keyMark?: string, ...[at]: number[]) => {
    if (/^\d/.test(token)) return shown.includes(token) ? token : '0';
    if (/^[#/]/.test(token)) return token.startsWith('/*') ? '/* … */' : `${toml ? '#' : '//'} …`;
    const inHeader = toml && /\.[ \t]*$/.test(text.slice(Math.max(0, at! - 8), at));
    return quoted && (keyMark || inHeader || literals.has(quoted)) ? token : '"…"';
  });
}
