import { basename } from 'node:path';
import { pathToFileURL } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { Clock } from '../base/clock.ts';
import { PosternError } from '../base/errors.ts';
import type { Launch } from '../base/launch.ts';
import type { Sandbox } from '../base/sandbox.ts';
import type { Tap } from '../base/wire.ts';
import type { ServerDefinition } from '../config/types.ts';
import type { AttachDebugger, AuthOptions, Connection, ConnectOptions, LogLine, Root } from '../mcp/types.ts';
import type { TrustStore } from '../policy/trust.ts';
import type { Capture } from '../records/capture/capture.ts';
import type { Redactor } from '../records/redactor.ts';
import { underDebugger } from './debugging.ts';
import { gatewayIdOf, loopError, marksOf, VIA_VARIABLE } from './loops.ts';
import type { Probe, ProbeOptions } from './probe.ts';
import { inSandbox, sandboxOf } from './sandboxing.ts';
import type { HostOptions } from './types.ts';

/** What a server needs of the host around it. */
export interface ServerContext {
  options: HostOptions;
  trust: TrustStore;
  redactor: Redactor;
  capture: Capture;
  gatewayId: string;
  onChange(server: string): void;
  onLog(server: string, line: LogLine): void;
  onResourceUpdated(server: string, uri: string): void;
}

/** Turns a server's definition into a running process or a connection. Whoever calls it has checked trust. */
export class Launcher {
  private startedIn: Sandbox | undefined;
  private readonly inputs = new Clock();
  private clock: Pick<Clock, 'standsStill'> | undefined;

  constructor(
    private readonly definition: () => ServerDefinition,
    private readonly context: ServerContext,
  ) {}

  /** Whether the user has chosen another sandbox since it last started. */
  get sandboxChanged(): boolean {
    return !isDeepStrictEqual(this.startedIn, this.sandbox());
  }

  /** The user is giving it an input, signing in, or answering it. */
  get awaitsUser(): boolean {
    return this.inputs.standsStill || this.clock?.standsStill === true;
  }

  async connect(
    run: Pick<ConnectOptions, 'signal' | 'onLost' | 'onCatalog' | 'hints' | 'tap'>,
    debugging?: { attach: AttachDebugger; onDetach: () => void },
  ): Promise<Connection> {
    const { context } = this;
    const { name, timeoutMs, source } = this.definition();
    const { shell } = context.options;
    this.startedIn = this.sandbox();
    if (debugging && this.startedIn && source.scope !== 'built-in') {
      const advice = 'Start it without the debugger, or take it out of its sandbox first.';
      throw new PosternError('unsupported', `A debugger can't reach ${name} in its sandbox.`, advice);
    }
    const [launch, sampler, { connect }] = await Promise.all([
      this.launch(run.signal),
      shell.sampler?.(),
      import('../mcp/connect.ts'),
    ]);
    const options: ConnectOptions = {
      ...run,
      ...this.surroundings(),
      launch,
      timeoutMs,
      requests: {
        roots: () => this.roots(),
        elicit: shell.elicit && ((params, cancel) => shell.elicit!(name, params, cancel)),
        sample: sampler && ((params, cancel) => sampler(name, params, cancel)),
      },
      onClock: (clock) => (this.clock = clock),
      vet: (capabilities) => {
        if (gatewayIdOf(capabilities) === context.gatewayId) throw loopError(`"${name}" leads back to this gateway.`);
      },
      onResourceUpdated: (uri) => context.onResourceUpdated(name, uri),
    };
    return connect(debugging ? underDebugger(options, debugging.attach, debugging.onDetach) : options);
  }

  /** `besideServer` says that the server itself is running too, in the sandbox that it started in. */
  async probe(
    { tap: watch, signal, transport }: ProbeOptions & { signal: AbortSignal },
    besideServer: boolean,
  ): Promise<Probe> {
    if (!besideServer) this.startedIn = this.sandbox();
    const [launch, { openProbe }] = await Promise.all([this.launch(signal), import('./probe.ts')]);
    const record = this.context.capture.tap({ side: 'server', server: this.definition().name });
    const tap: Tap = (event) => [record, watch].forEach((show) => show(event));
    const chosen = transport && 'headers' in launch ? { ...launch, transport } : launch;
    return openProbe(chosen, { ...this.surroundings(), signal, tap }, this.roots());
  }

  /** It needs no trust, so the server's header command must not run. */
  async signOut(): Promise<void> {
    const launch = await this.resolve({ ...this.definition(), headersHelper: undefined }, new AbortController().signal);
    if (launch.transport !== 'http' && launch.transport !== 'sse') return;
    const { signOut } = await import('../mcp/oauth/authorize.ts');
    await signOut({ ...this.surroundings(), launch });
  }

  private sandbox(): Sandbox | undefined {
    return sandboxOf(this.definition(), this.context.trust).sandbox;
  }

  private launch(signal: AbortSignal): Promise<Launch> {
    const definition = this.definition();
    for (const secret of definition.secrets) this.onSecret(secret);
    const resolve = (): Promise<Launch> => this.resolve(definition, signal);
    // The built-in server confines its check commands itself.
    const sandbox = definition.source.scope === 'built-in' ? undefined : this.sandbox();
    return sandbox ? inSandbox(definition, sandbox, this.context.options, resolve) : resolve();
  }

  private async resolve(definition: ServerDefinition, signal: AbortSignal): Promise<Launch> {
    const { resolveLaunch } = await import('../config/resolve.ts');
    const { secrets, shell, env } = this.context.options;
    const launch = await resolveLaunch(definition, {
      secrets,
      env,
      signal,
      ask: shell.askInput && ((...question) => this.inputs.whileUserActs(shell.askInput!(...question))),
      onSecret: this.onSecret,
    });
    if (launch.transport !== 'stdio') return launch;
    return { ...launch, env: { ...launch.env, [VIA_VARIABLE]: marksOf(this.context.options) } };
  }

  private surroundings(): Pick<ConnectOptions, 'name' | 'env' | 'auth' | 'onLog'> {
    const { name } = this.definition();
    const { home, secrets, shell, env } = this.context.options;
    const auth: AuthOptions = { home, secrets, browser: shell.browser?.(name), onSecret: this.onSecret };
    return { name, env, auth, onLog: (line) => this.context.onLog(name, line) };
  }

  private roots(): Root[] {
    return this.context.options.folders.map((path) => ({ uri: pathToFileURL(path).href, name: basename(path) }));
  }

  private readonly onSecret = (value: string): void => this.context.redactor.add(value);
}
