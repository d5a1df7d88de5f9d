import * as vscode from 'vscode';

/** Where the user's browser reaches an address of this machine. In a remote window, this forwards its port. */
export async function externalUrl(url: URL): Promise<URL> {
  // Only the origin is handed over, because code-server drops the path and the query.
  const origin = await vscode.env.asExternalUri(vscode.Uri.parse(`${url.origin}/`));
  const external = new URL(origin.toString(true));
  external.pathname = external.pathname.replace(/\/$/, '') + url.pathname;
  external.search = [external.search.slice(1), url.search.slice(1)].filter(Boolean).join('&');
  external.hash = url.hash;
  return external;
}
