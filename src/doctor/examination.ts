import { formatDuration } from '../base/text.ts';
import { DEFAULT_TIMEOUT_MS } from '../config/definition.ts';
import type { Host } from '../host/host.ts';
import type { ProbeOptions } from '../host/probe.ts';
import { LISTS, type ListName } from '../mcp/session/lists.ts';
import { suggestsOtherTransport } from '../mcp/transport/network.ts';
import { checkEnd } from './checks/end.ts';
import { walkList, type Walk } from './checks/lists.ts';
import { checkEcho, checkRefusal } from './checks/negotiation.ts';
import { checkProtocol } from './checks/protocol.ts';
import { checkTools } from './checks/tools.ts';
import { askDiscover, askInitialize, causeOf, greet, isModern } from './handshake.ts';
import { Transcript } from './transcript.ts';
import type { Figures, Observation } from './types.ts';
import { howItWent, Visit, type Outcome } from './visit.ts';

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

/** Connects to one server twice for each era, one connection at a time: to examine it, and to test negotiation. */
export class Examination {
  readonly observations: Observation[] = [];
  readonly figures: Figures[] = [];
  /** For a start and for a list. */
  private readonly longWaitMs: number;
  private readonly shortWaitMs: number;
  private transport: ProbeOptions['transport'];
  private current: Visit | undefined;

  constructor(
    private readonly host: Host,
    private readonly server: string,
    private readonly signal: AbortSignal | undefined,
  ) {
    const { timeoutMs, launch } = host.servers.get(server);
    // Nobody wants to wait a minute to hear that a server is silent, unless they have set the time themselves.
    this.longWaitMs = timeoutMs === DEFAULT_TIMEOUT_MS ? LONG_WAIT_MS : timeoutMs;
    this.shortWaitMs = Math.max(Math.min(this.longWaitMs, SHORT_WAIT_MS), this.longWaitMs / 3);
    this.transport = launch && 'headers' in launch ? launch.transport : undefined;
  }

  async run(): Promise<void> {
    try {
      const first = await this.connect();
      if (!first.outcome.result) return await this.giveUp(first);
      await this.examine(first);
      if (first.outcome.method === 'server/discover') {
        this.observations.push(...(await checkRefusal(await this.open(), this.longWaitMs)));
        const legacy = await this.initialize(await this.open());
        const message = `It speaks only the modern era: initialize ${howItWent(legacy.outcome)}`;
        const { result, frames } = legacy.outcome;
        if (!result) return void this.observations.push({ rule: 'no-handshake', message, frames });
        await this.examine(legacy);
      }
      this.observations.push(...(await checkEcho(await this.open(), this.longWaitMs)));
    } finally {
      await this.current?.probe.close();
    }
  }

  /** Finds the newest era that the server speaks, with the fallbacks that Postern itself uses. */
  private async connect(): Promise<Opening> {
    const first = await this.discoverOrInitialize();
    if (first.outcome.result) return first;
    const { fatal, transcript } = first.visit;
    const [asked, answered] = transcript.exchange(1);
    const silent = !this.transport && !answered && !first.outcome.error && !first.outcome.failure;
    if (silent || fatal?.method === 'server/discover') {
      // The question itself may be what made it hang or exit.
      const second = await this.initialize(await this.open(), silent ? this.shortWaitMs : this.longWaitMs);
      if (!second.outcome.result) return silent ? first : second;
      const effect = silent ? 'made it stop answering.' : `ended it: ${fatal?.failure?.message}`;
      const message = `server/discover, which newer clients send first, ${effect}`;
      this.observations.push({ rule: 'unknown-method', message, frames: asked ? [asked] : [] });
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

  private async initialize(visit: Visit, waitMs = this.longWaitMs): Promise<Opening> {
    const outcome = await askInitialize(visit, waitMs);
    return { visit, outcome, startMs: performance.now() - visit.openedAt };
  }

  private async examine({ visit, outcome, startMs }: Opening): Promise<void> {
    const greeting = await greet(visit, outcome, this.longWaitMs);
    if (startMs > SLOW_START_MS && this.figures.length === 0)
      visit.note('slow-start', `It took ${formatDuration(startMs)} to answer.`, outcome);
    const walks: Walk[] = [];
    for (const name of Object.keys(LISTS) as ListName[]) {
      const declared = greeting.capabilities[LISTS[name].capability];
      if (declared && !visit.fatal) walks.push(await walkList(visit, name, this.longWaitMs));
    }
    await checkProtocol(visit, greeting, walks);
    await checkEnd(visit);

    const tools = walks.find(({ name }) => name === 'tools')?.items ?? [];
    const { observations, tokens } = await checkTools(tools, greeting);
    const listMs = walks.reduce((sum, { ms }) => sum + ms, 0);
    this.figures.push({ revision: greeting.revision, startMs, listMs, tools: tools.length, tokens });
    await this.collect(visit, observations);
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

  private async open(): Promise<Visit> {
    await this.current?.probe.close();
    const transcript = new Transcript();
    const { signal, transport } = this;
    const probe = await this.host.probe(this.server, { tap: transcript.tap, signal, transport });
    return (this.current = new Visit(probe, transcript, this.shortWaitMs));
  }
}
