import { describeRequest, samplerOf } from '../agent/sampling.ts';
import type { Model } from '../agent/types.ts';
import { oneLine } from '../base/text.ts';
import type { Host } from '../host/host.ts';
import type { Shell } from '../host/types.ts';
import type { CommandContext } from './command.ts';
import { modelSettingsOf } from './modelOptions.ts';
import { confirm, hasTerminal, say } from './terminal.ts';

/** Opens the host, and the model that the options name. Servers may use it too, if the user says yes each time. */
export async function hostWithModel(context: CommandContext, shell: Shell): Promise<{ host: Host; model: Model }> {
  const settings = modelSettingsOf(context.values);
  const sampler = samplerOf(
    async (server, request, _params, signal) => {
      say(`\n${describeRequest(server, request)}`);
      return (await confirm(`Send it to ${oneLine(model.name)}?`, signal)) ? model : undefined;
    },
    () => host.redactor,
  );
  const host: Host = await context.host({ shell: hasTerminal() ? { ...shell, sampler: async () => sampler } : shell });
  const model: Model = await (await import('../agent/models/open.ts')).openModel(settings, host);
  return { host, model };
}
