const SECRET_FILES = [
  /(^|\/)(\.env(\.[^/]*)?|[^/]*\.env|\.envrc)$(?<!\.(example|sample|template|dist))/i,
  /\.(pem|key|p12|pfx|jks|keystore|ppk|kdbx|tfstate|tfvars)$/i,
  /(^|\/)id_(rsa|dsa|ecdsa|ed25519)[^/.]*$/i,
  /(^|\/)(\.npmrc|\.pypirc|[._]netrc|\.pgpass|\.git-credentials|\.htpasswd)$/i,
  /(^|\/)(\.?credentials(\.(json|toml|ya?ml))?|secrets?\.(json|toml|ya?ml))$/i,
  /(^|\/)\.(ssh|gnupg|aws|azure|kube)(\/|$)/i,
  /(^|\/)\.docker\/config\.json$/i,
];

/** Whether a file of this name usually holds keys or passwords. */
export function isSecretFile(path: string): boolean {
  const slashed = path.replaceAll('\\', '/');
  return SECRET_FILES.some((pattern) => pattern.test(slashed));
}
