import { messageOf, PosternError } from '../../base/errors.ts';
import { oneLine, shellWord } from '../../base/text.ts';

export const TELL_OPERATOR = 'Tell whoever runs the server.';
export const USE_HEADER = 'If it takes an API key, put that in the "headers" of its entry.';

export function signInStep(name: string): string {
  return `Choose Sign In on the server in the editor, or run: postern login ${shellWord(name)}`;
}

/** `cause` may quote a server, so it is cut to one harmless line. */
export function signInFailed(name: string, cause: unknown, suggestion = signInStep(name)): PosternError {
  if (cause instanceof PosternError) return cause;
  const message = `Can't sign in to ${name}: ${oneLine(messageOf(cause), 400).replace(/\.$/, '')}.`;
  return new PosternError('sign_in_required', message, suggestion);
}
