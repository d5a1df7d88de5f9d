import { PosternError } from '../../base/errors.ts';
import { duplicateServer, newNameFault, removeServer, setDisabled } from '../../config/changes.ts';
import { POSTERN } from '../../config/dialects.ts';
import { unusedName } from '../../config/paste/draftInputs.ts';
import type { Host } from '../../host/host.ts';
import type { ServerView } from '../../host/types.ts';
import { confirm, plainMessage } from '../notify.ts';
import { showLocation } from '../textDocuments.ts';
import { askName } from './questions.ts';

export async function switchServer(host: Host, server: ServerView, disabled: boolean): Promise<void> {
  await setDisabled(server, disabled, host.options.home);
  host.servers.reload();
  const { name, disabledBy } = server;
  const source = disabledBy ?? server.source;
  if (disabled || !host.servers.get(name).disabled) return;
  throw new PosternError(
    'server_disabled',
    `${name} is switched off in ${source.label}, whose files Postern does not change.`,
    disabledBy ? `Switch it on in ${source.file}.` : 'Switch it on there, or duplicate it and enable the copy.',
  );
}

export async function duplicate(host: Host, server: ServerView): Promise<void> {
  const own = server.source.host === POSTERN.id;
  // A copy of another host's server stands in for it, so it may keep the name that rules know.
  const others = host.servers.list().filter(({ name }) => own || name !== server.name);
  const suggested = unusedName(server.name, (name) => others.some((other) => other.name === name));
  const name = await askName('Duplicate Server', suggested, (typed) => newNameFault(typed, others));
  if (name === undefined) return;
  await duplicateServer(server, name, host.options.home, host.options.secrets);
  host.servers.reload();
  await showLocation(host.servers.get(name).source);
}

export async function remove(host: Host, server: ServerView): Promise<void> {
  const { name, source, inputs, alsoIn } = server;
  const detail = [
    `Its entry is deleted from ${source.file}${inputs.length > 0 ? ', and its stored inputs are forgotten' : ''}.`,
    ...alsoIn.map(({ label }) => `It is also configured in ${label}, and will still be listed.`),
  ].join('\n');
  const question = plainMessage(`Remove the server "${name}"?`);
  if (!(await confirm(question, detail, 'Remove'))) return;
  await removeServer(server, host.options.secrets);
  host.servers.reload();
}
