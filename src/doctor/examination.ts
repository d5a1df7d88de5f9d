import { formatDuration } from '../base/text.ts';
import type { Host } from '../host/host.ts';
import type { ProbeOptions } from '../host/probe.ts';
import { LISTS, type ListName } from '../mcp/session/lists.ts';
import { suggestsOtherTransport } from '../mcp/transport/network.ts';
import { walkList, type Walk } from './checks/lists.ts';
import { checkProtocol } from './checks/protocol.ts';
import { checkTools } from './checks/tools.ts';
import { askDiscover, askInitialize, causeOf, greet, isModern } from './handshake.ts';
import { Transcript } from './transcript.ts';
import type { Figures, Observation } from './types.ts';
import { howItWent, UNKNOWN_REVISION, Visit, type Outcome } from './visit.ts';

const DEFAULT_TIMEOUT_MS = 60_000;
const LONG_WAIT_MS = 15_000;
const SHORT_WAIT_MS = 5000;
const DISCOVER_MS = 2000;
const SLOW_START_MS = 3000;

/** An attempt to connect: a handshake that got its result, or the one that came to nothing. */
interface Opening {
  visit: Visit;
  outcome: Outcome;
  startMs: number;
}

/** Connects to one server once for each era and once to test negotiation, one connection at a time. */
export class Examination {
  readonly observations: Observation[] = [];
  readonly figures: Figures[] = [];
  /** For a start and for a list. */
  private readonly longWaitMs: number;
  private transport: ProbeOptions['transport'];
  private current: Visit | undefined;

  constructor(
    private readonly host: Host,
    private readonly server: string,
    private readonly signal: AbortSignal | undefined,
  ) {
    const { timeoutMs, launch } = host.servers.get(server);
    // Nobody wants to wait a minute to hear that a server is silent, unless they have said that it is slow.
    this.longWaitMs = timeoutMs > DEFAULT_TIMEOUT_MS ? timeoutMs : Math.min(timeoutMs, LONG_WAIT_MS);
    this.transport = launch && 'headers' in launch ? launch.transport : undefined;
  }

  async run(): Promise<void> {
    try {
      const first = await this.connect();
      if (!first.outcome.result) return await this.giveUp(first);
      await this.examine(first);
      if (first.outcome.method === 'server/discover') {
        const legacy = await this.initialize(await this.open());
        const message = `It speaks only the modern era: initialize ${howItWent(legacy.outcome)}`;
        if (!legacy.outcome.result) return this.note('no-handshake', message, legacy.outcome);
        await this.examine(legacy);
      }
      const { outcome } = await this.initialize(await this.open(), UNKNOWN_REVISION);
      if (outcome.result?.protocolVersion === UNKNOWN_REVISION) {
        this.note(
          'version-negotiation',
          `It agreed to the revision ${UNKNOWN_REVISION}, which does not exist.`,
          outcome,
        );
      }
    } finally {
      await this.current?.probe.close();
    }
  }

  /** Finds the newest era that the server speaks, with the fallbacks that Postern itself uses. */
  private async connect(): Promise<Opening> {
    const first = await this.discoverOrInitialize();
    if (first.outcome.result) return first;
    const { fatal } = first.visit;
    if (fatal?.method === 'server/discover') {
      const second = await this.initialize(await this.open());
      const message = `server/discover, which newer clients send first, ended it: ${fatal.failure?.message}`;
      if (second.outcome.result) this.note('unknown-method', message, fatal);
      return second;
    }
    if (!this.transport || !suggestsOtherTransport(first.outcome.failure)) return first;
    this.transport = this.transport === 'http' ? 'sse' : 'http';
    const other = await this.discoverOrInitialize();
    return other.outcome.result ? other : first;
  }

  private async discoverOrInitialize(): Promise<Opening> {
    const visit = await this.open();
    if (this.transport === 'sse') return this.initialize(visit);
    const discovering = askDiscover(visit, this.longWaitMs);
    // A server that is slow to start looks like one that ignores the question, so after a while both are asked.
    const early = await visit.probe.within(Math.min(DISCOVER_MS, this.longWaitMs / 2), discovering);
    if (early && isModern(early)) return { visit, outcome: early, startMs: early.ms };
    const legacy = await this.initialize(visit);
    const discovered = early ?? (await visit.probe.within(0, discovering));
    if (discovered && isModern(discovered)) {
      // This connection has now had both handshakes.
      const fresh = await this.open();
      return { visit: fresh, outcome: await askDiscover(fresh, this.longWaitMs), startMs: discovered.ms };
    }
    return legacy;
  }

  private async initialize(visit: Visit, revision?: string): Promise<Opening> {
    const outcome = await askInitialize(visit, this.longWaitMs, revision);
    return { visit, outcome, startMs: performance.now() - visit.openedAt };
  }

  private async examine({ visit, outcome, startMs }: Opening): Promise<void> {
    const greeting = await greet(visit, outcome, this.longWaitMs);
    if (startMs > SLOW_START_MS) visit.note('slow-start', `It took ${formatDuration(startMs)} to answer.`, outcome);
    const walks: Walk[] = [];
    for (const name of Object.keys(LISTS) as ListName[]) {
      const declared = greeting.capabilities[LISTS[name].capability];
      if (declared && !visit.fatal) walks.push(await walkList(visit, name, this.longWaitMs));
    }
    await checkProtocol(visit, greeting, walks);
    await visit.probe.close();
    this.checkEnd(visit);

    const tools = walks.find(({ name }) => name === 'tools')?.items ?? [];
    const { observations, tokens } = await checkTools(tools, greeting);
    const listMs = walks.reduce((sum, { ms }) => sum + ms, 0);
    this.figures.push({ revision: greeting.revision, startMs, listMs, tools: tools.length, tokens });
    await this.collect(visit, observations);
  }

  private checkEnd(visit: Visit): void {
    const { fatal, transcript } = visit;
    const { exit } = transcript.last;
    if (!exit) return;
    if (fatal) {
      const message = `It ended before it answered ${fatal.method}. ${fatal.failure?.message}`;
      visit.note('crash', message, { frames: [...fatal.frames, exit] });
    } else if (exit.signal || exit.code) {
      const how = exit.signal ? `it ran on, and was ended by ${exit.signal}` : `it exited with code ${exit.code}`;
      visit.note('unclean-exit', `When its stdin closed, ${how}.`, { frames: [exit] });
    }
  }

  private async giveUp({ visit, outcome }: Opening): Promise<void> {
    const { message, suggestion } = causeOf(visit, outcome);
    await visit.probe.close();
    const { start, exit } = visit.transcript.last;
    const ended = outcome.failure?.code === 'server_exited' && exit ? [exit] : [];
    const frames = [...(outcome.frames.length > 0 || !start ? outcome.frames : [start]), ...ended];
    this.observations.push({ rule: 'no-connection', message, suggestion, frames });
    const onWire = await visit.transcript.observations(this.server, this.host.redactor);
    this.observations.push(...onWire.filter(({ rule }) => rule !== 'unanswered-request'));
  }

  private async collect(visit: Visit, more: Observation[]): Promise<void> {
    const own = [...visit.observations, ...more];
    const cited = new Set(own.flatMap(({ frames }) => frames));
    const named = new Set(own.filter(({ rule }) => rule === 'schema-violation').flatMap(({ frames }) => frames));
    // Where a check has explained a frame, the same fault is not told again in the wire's words.
    const onWire = (await visit.transcript.observations(this.server, this.host.redactor)).filter(({ rule, frames }) =>
      rule === 'unanswered-request'
        ? !visit.fatal && !cited.has(frames[0]!)
        : rule !== 'schema-violation' || !named.has(frames[0]!),
    );
    for (const observation of [...onWire, ...own]) this.observations.push(observation);
  }

  private note(rule: Observation['rule'], message: string, { frames }: Outcome): void {
    this.observations.push({ rule, message, frames });
  }

  private async open(): Promise<Visit> {
    await this.current?.probe.close();
    const transcript = new Transcript();
    const { signal, transport } = this;
    const probe = await this.host.probe(this.server, { tap: transcript.tap, signal, transport });
    return (this.current = new Visit(probe, transcript, Math.min(this.longWaitMs, SHORT_WAIT_MS)));
  }
}
