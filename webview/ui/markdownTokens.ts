import markdownIt from 'markdown-it';

const parser = markdownIt({ html: false, breaks: true });
parser.validateLink = (url) => /^https?:\/\//i.test(url);
// A reference definition draws nothing, so it would be a place to keep text from the reader.
parser.disable('reference');

export type Token = ReturnType<typeof parser.parse>[number];

export function markdownTokens(text: string): Token[] {
  return parser.parse(text, {});
}
