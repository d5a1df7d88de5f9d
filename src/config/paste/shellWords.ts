import { PosternError } from '../../base/errors.ts';

const PIECE = new RegExp(
  [
    /(?<space>(?:\s|[\\^`][ \t]*\r?\n|(?<=\s)\\(?=\s))+)/,
    /(?<comment>(?<!\S)#.*)/,
    /(?<operator>&&|\|\|?|(?<!\S)(?:\d?>+|[<&;](?!\S))|;(?!\S))/,
    /'(?<single>[^']*)'/,
    /["“](?<double>(?:\\"(?!\s*$)|[^"”])*)["”]/,
    /\\(?<escaped>[ '"$&;|()<>])/,
    /(?<plain>\$\([^)]*\)|\$\{[^}]*\}|\$\w+|<[\w ./-]+>|[^'"“])/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'gy',
);

/**
 * Splits a command line from a README, and rewrites its variables as ours. Unlike a POSIX shell it keeps the
 * backslashes of a Windows path, the `&` of a URL and the brackets of a `<placeholder>`.
 */
export function shellWords(line: string): string[] {
  const words: string[] = [];
  let word: string | undefined;
  let read = 0;
  let ended = false;
  for (const { 0: whole, groups = {} } of line.matchAll(PIECE)) {
    const { space, comment, operator, single, double, escaped, plain } = groups;
    read += whole.length;
    if (space !== undefined || comment !== undefined) {
      if (word !== undefined) words.push(word);
      word = undefined;
      ended ||= words.length > 0 && /(?<![\\^`][ \t]*\r?)\n/.test(whole);
    } else if (operator !== undefined || ended) {
      throw refusal(
        operator ? `The command line uses "${operator}", which needs a shell.` : 'This is more than one command.',
      );
    } else {
      const literal = (single ?? escaped)?.replaceAll('${', '${$}{');
      const open = double?.replace(/\\(["`])/g, '$1').replace(/\\\$/g, '${$}') ?? plain ?? '';
      word = (word ?? '') + (literal ?? withVariables(open));
    }
  }
  if (read < line.length) throw refusal('A quote in the command line is not closed.');
  return word === undefined ? words : [...words, word];
}

function withVariables(text: string): string {
  const rewritten = text
    .replace(/\$\(pwd\)|\$PWD\b|\$\{PWD\}/g, '${workspaceFolder}')
    .replace(/\$([A-Za-z_]\w*)/g, '${env:$1}');
  if (rewritten.includes('$(')) throw refusal('The command line uses $(…), which needs a shell.');
  return rewritten;
}

function refusal(message: string): PosternError {
  return new PosternError('usage', message, 'Give just the command that starts the server, or put it in a script.');
}
