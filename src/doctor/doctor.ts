import { ERROR_CODES, PosternError } from '../base/errors.ts';
import type { Host } from '../host/host.ts';
import type { CallRequest } from '../host/types.ts';
import { Examination } from './examination.ts';
import { findingsOf } from './findings.ts';
import { textOf } from './savedCalls/expectations.ts';
import { Transcript } from './transcript.ts';
import type { Observation, Report } from './types.ts';

export interface DoctorOptions {
  signal?: AbortSignal;
  /** The one tool to call. It takes the gate like any other call. */
  call?: Pick<CallRequest, 'tool' | 'args' | 'caller'>;
}

/** Checks a server. What is the server's fault is a finding. What is not, such as a lack of trust, is thrown. */
export async function runDoctor(host: Host, server: string, { signal, call }: DoctorOptions = {}): Promise<Report> {
  await host.servers.loading;
  const examination = new Examination(host, server, signal);
  const { observations, figures } = examination;
  await examination.run().catch((error: unknown) => {
    const { message, suggestion } = serversFailure(error);
    observations.push({ rule: 'no-connection', message, suggestion, frames: [] });
  });
  const { state, launch } = host.servers.get(server);
  const failed = observations.find(({ rule }) => rule === 'no-connection');
  if (failed && state === 'running' && launch?.transport === 'stdio') {
    failed.suggestion = 'Doctor starts a second copy. If only one can run at a time, stop the server first.';
  }
  if (call && !failed) observations.push(...(await checkCall(host, { ...call, server, signal })));
  return { server, findings: findingsOf(observations, host.redactor), figures };
}

async function checkCall(host: Host, request: CallRequest): Promise<Observation[]> {
  const { server, tool } = request;
  const transcript = new Transcript();
  let id: string | number = '';
  const watching = host.watchWire(server, (event) => {
    transcript.tap(event);
    if (event.kind === 'message' && event.dir === 'out' && event.call) id = (event.parsed as { id: number }).id ?? id;
  });
  const message = await host
    .callTool(request)
    .then(({ result }) => (result.isError ? `${tool} reported an error: ${textOf(result)}` : undefined))
    .catch((error: unknown) => serversFailure(error).message)
    .finally(() => watching.dispose());
  const onWire = await transcript.observations(server, host.redactor);
  return message ? [...onWire, { rule: 'failed-call', message, frames: transcript.exchange(id) }] : onWire;
}

function serversFailure(error: unknown): PosternError {
  const failure = PosternError.from(error);
  const { code } = failure;
  if (code === 'server_error' || code === 'invalid_result' || (ERROR_CODES[code] === 4 && code !== 'cancelled')) {
    return failure;
  }
  throw failure;
}
