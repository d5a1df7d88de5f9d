import { PosternError } from '../base/errors.ts';
import { realPath } from '../base/realPath.ts';
import { fileSecretStore } from '../base/secretStore.ts';
import { oneLine, saysOff } from '../base/text.ts';
import type { Host } from '../host/host.ts';
import type { HostOptions } from '../host/types.ts';
import { OWN_LEVEL } from '../mcp/types.ts';
import type { CommandContext } from './command.ts';
import { pathOption } from './fileOption.ts';
import { printFailure } from './output.ts';
import { say } from './terminal.ts';

/** A host for the current folder and the common options. Whoever opens it closes it. */
export async function openHost({ values, home }: CommandContext, overrides?: Partial<HostOptions>): Promise<Host> {
  const [{ Host }, { terminalShell }] = await Promise.all([import('../host/host.ts'), import('./shell.ts')]);
  const host = new Host({
    home,
    folders: [process.cwd()],
    env: process.env,
    builtIn: { cli: realPath(process.argv[1]!) },
    configFile: pathOption(values.config),
    captureFile: pathOption(values.capture),
    recording: !saysOff(process.env.POSTERN_CAPTURE),
    secrets: fileSecretStore(home),
    shell: terminalShell(),
    ...overrides,
  });
  for (const source of [host.audit, host.deliveries]) source.onDidFail((failure) => printFailure(false, failure));
  host.otlp.onDidFail((failure) => printFailure(false, failure));
  const recording = host.capture.onDidWrite(() => {
    if (!host.capture.failure) return;
    recording.dispose();
    say(`postern: Frames are not being recorded. ${host.capture.failure.message}`);
  });
  host.stages.onDidStall(({ id, server, tool }) =>
    say(`postern: call ${id.slice(0, 8)} to ${oneLine(`${server} ${tool}`)} has stalled. See: postern status`),
  );
  host.servers.onLog(({ level, text }) => level === OWN_LEVEL && say(`postern: ${text}`));
  const [problem] = host.servers.problems();
  if (values.config !== undefined && problem && host.servers.list().length === 0) {
    await host.close();
    const message = `${problem.file}:${problem.line}: ${problem.message}`;
    throw new PosternError('invalid_config', message, 'Fix the file that --config names.');
  }
  return host;
}
