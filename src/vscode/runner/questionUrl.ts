import { PosternError } from '../../base/errors.ts';

/** The address as a browser will read it, with what should make the user look twice. Only web addresses pass. */
export function describeUrl(given: string): { url: string; host: string; warnings: string[] } {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (url?.protocol !== 'https:' && url?.protocol !== 'http:') {
    throw new PosternError(
      'unsupported',
      'The server asked to open an address that is not a web page.',
      'Send an http or https URL.',
    );
  }
  const warnings = [
    url.protocol === 'http:' && 'The connection is not encrypted.',
    /(?:^|\.)xn--/.test(url.hostname) &&
      'The name of the site has international characters, which can imitate another name.',
    (url.username || url.password) && 'What stands before the @ is a user name, not the site.',
  ];
  return { url: url.href, host: url.host, warnings: warnings.filter((warning): warning is string => !!warning) };
}
