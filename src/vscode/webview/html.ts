import { randomBytes } from 'node:crypto';

export interface PageFiles {
  title: string;
  script: string;
  style: string;
  /** The CSP source that matches the extension's own files. */
  source: string;
}

/** An empty page that runs one script of ours and can load nothing from the network. */
export function pageHtml({ title, script, style, source }: PageFiles): string {
  const nonce = randomBytes(18).toString('base64');
  // The toolkit probes for `:focus-visible` with a style element, to which it gives the nonce that a meta tag names.
  const styleNonce = randomBytes(18).toString('base64');
  const policy = [
    `default-src 'none'`,
    `script-src 'nonce-${nonce}'`,
    `style-src ${source} 'nonce-${styleNonce}'`,
    `font-src ${source}`,
    'img-src data:',
    'media-src data:',
    `base-uri 'none'`,
    `form-action 'none'`,
  ].join('; ');
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta property="csp-nonce" content="${styleNonce}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${escape(title)}</title>
<link rel="stylesheet" href="${escape(style)}">
</head>
<body><div id="root"></div><script nonce="${nonce}" src="${escape(script)}"></script></body>
</html>`;
}

function escape(text: string): string {
  return text.replace(/[&<>"]/g, (found) => `&#${found.charCodeAt(0)};`);
}
