import { dirname } from 'node:path';
import { PosternError } from '../base/errors.ts';
import type { Launch } from '../base/launch.ts';
import { narrowest, type Sandbox } from '../base/sandbox.ts';
import { shellWord } from '../base/text.ts';
import type { ServerDefinition } from '../config/types.ts';
import { serverKey, type TrustStore } from '../policy/trust.ts';
import type { HostOptions, ServerView } from './types.ts';

type Entry = Pick<ServerDefinition, 'name' | 'launch' | 'source'>;

export function entrySandbox({ launch }: Entry): Sandbox | undefined {
  return launch?.transport === 'stdio' ? launch.sandbox : undefined;
}

/** An entry can narrow the user's own choice, and never widen or remove it. */
export function sandboxOf(server: ServerDefinition, trust: TrustStore): Pick<ServerView, 'sandbox' | 'chosenSandbox'> {
  const chosenSandbox = trust.sandbox(server);
  return { sandbox: narrowest(entrySandbox(server), chosenSandbox), chosenSandbox };
}

export function sandboxLabel({ sandbox, source }: ServerView): string | undefined {
  return sandbox && (source.scope === 'built-in' ? 'checks sandboxed' : 'sandboxed');
}

/** Whether a sandbox is worth offering. */
export function canBeSandboxed({ launch, source }: Entry): boolean {
  return process.platform === 'linux' && launch?.transport === 'stdio' && ['user', 'workspace'].includes(source.scope);
}

export function checkChoice({ name, launch, source }: Entry): void {
  if (launch?.transport !== 'stdio') {
    throw new PosternError('usage', `${name} is not a command, so it can't be sandboxed.`, 'Trust it without one.');
  }
  if (source.scope === 'explicit' || source.scope === 'built-in') {
    const advice = `Put "sandbox" under "${source.path.at(-1)}" in ${source.file}.`;
    throw new PosternError('usage', `${name} needs no trust, so no choice is kept for it.`, advice);
  }
}

/** The launch that runs the server confined. `resolve` may run a header command, so it comes after the refusal. */
export async function inSandbox(
  server: ServerDefinition,
  sandbox: Sandbox,
  { home, folders, env, builtIn }: HostOptions,
  resolve: () => Promise<Launch>,
): Promise<Launch> {
  const { name, source, alsoIn } = server;
  const launch = server.launch?.transport === 'stdio' ? await resolve() : undefined;
  if (launch?.transport !== 'stdio' || !builtIn) {
    throw new PosternError(
      'sandbox_unavailable',
      `You chose a sandbox for ${name}, and ${launch ? 'this host has none' : 'it is no longer a command'}.`,
      `To use it without one, run: postern trust ${shellWord(name)} --no-sandbox`,
    );
  }
  const { confine } = await import('../sandbox/confine.ts');
  const configFiles = [source, ...alsoIn].map(({ file }) => file);
  return confine(launch, sandbox, {
    home,
    folders,
    env,
    dist: dirname(builtIn.cli),
    configFiles,
    key: serverKey(server),
  });
}
