import { PosternError } from '../../base/errors.ts';
import { Emitter } from '../../base/events.ts';
import { Underway } from '../../base/underway.ts';
import type { Audit } from '../../records/audit/audit.ts';
import type { Redactor } from '../../records/redactor.ts';
import type { KeptChange, UndoResult, UndoStore } from '../../records/undo/store.ts';
import type { Approvals } from '../approvals.ts';
import type { Judge } from '../judge.ts';
import type { ServerSet } from '../servers.ts';
import type { Tools } from '../tools.ts';
import type { HostOptions } from '../types.ts';
import type { Outcome, ProposalRequest } from './propose.ts';
import type { RunningPlan } from './running.ts';
import type { PlanSession } from './session.ts';
import type { StoredPlan } from './store.ts';
import type { PlanReport, PlanView } from './types.ts';

export interface PlanParts {
  options: HostOptions;
  servers: ServerSet;
  tools: Tools;
  judge: Judge;
  approvals: Approvals;
  audit: Audit;
  undo: UndoStore;
  redactor: Redactor;
}

/** Agents' plans: those in force in this process, and the record of all. See docs/plans.md. */
export class Plans {
  private readonly changed = new Emitter();
  /** A plan came into force or ended. */
  readonly onDidChange = this.changed.event;
  private readonly ended = new Emitter<PlanView>();
  /** A plan has ended and so have its calls, so its report is final. */
  readonly onDidEnd = this.ended.event;
  /** Until its end is stored. */
  private readonly held = new Map<string, { plan: RunningPlan; session: PlanSession; stored: StoredPlan }>();
  private readonly work = new Underway();
  private readonly sessions = new Set<PlanSession>();

  constructor(private readonly parts: PlanParts) {}

  get active(): PlanView[] {
    return [...this.held.values()].flatMap(({ plan }) => (plan.isInForce() ? [plan.view] : []));
  }

  /** Puts a plan to the user. Throws when it is malformed or denied, or when nobody answers. */
  propose(session: PlanSession, request: ProposalRequest): Promise<Outcome> {
    this.sessions.add(session);
    const outcome = import('./propose.ts').then(({ propose }) =>
      propose(this.parts, session, request, (stored, start) => this.hold(session, stored, start)),
    );
    void this.work.track(outcome.finally(() => session.proposing ?? this.sessions.delete(session)));
    return outcome;
  }

  /** Calls that it has already allowed go on. */
  revoke(id: string): void {
    this.held.get(id)?.plan.end('revoked');
  }

  /** This workspace's plans, newest first. */
  async list(): Promise<PlanView[]> {
    const { plansOf } = await import('./store.ts');
    return plansOf(this.parts.options).map(({ view }) => this.held.get(view.id)?.plan.view ?? view);
  }

  /** `id` may be the start of one, here and below. */
  async report(id: string): Promise<PlanReport> {
    return (await import('./report.ts')).reportOf(this.parts, await this.find(id));
  }

  /** The net change to each file. */
  async changes(id: string): Promise<KeptChange[]> {
    return (await import('./report.ts')).changesOf(this.parts, await this.find(id));
  }

  /** Puts back all that was changed while the plan was in force, or nothing. One in force here is revoked first. */
  async undo(id: string, { force = false } = {}): Promise<UndoResult> {
    const stored = await this.find(id);
    this.revoke(stored.view.id);
    if (!stored.view.end) {
      const suggestion = 'Let the agent finish, or revoke the plan in the window that holds it.';
      throw new PosternError('usage', 'Nothing was undone: the plan is still in force.', suggestion);
    }
    return (await import('./report.ts')).undoPlan(this.parts, stored, force);
  }

  /** Resolves when every plan's end is stored, which is after its calls have ended. */
  async close(): Promise<void> {
    for (const session of [...this.sessions, ...[...this.held.values()].map(({ session }) => session)]) session.close();
    await this.work.settled();
  }

  private async find(id: string): Promise<StoredPlan> {
    const stored = this.held.get(id)?.stored ?? (await import('./store.ts')).findPlan(this.parts.options.home, id);
    return this.held.get(stored.view.id)?.stored ?? stored;
  }

  private hold(session: PlanSession, stored: StoredPlan, start: (onEnd: () => void) => RunningPlan): void {
    const { view } = stored;
    const finish = async (): Promise<void> => {
      await (await import('./record.ts')).recordEnd(this.parts, stored, plan.used);
      await session.calls.settled();
      this.held.delete(view.id);
      this.ended.fire(view);
    };
    const tell = (): void => [this.changed, session.changed].forEach((emitter) => emitter.fire());
    const plan = start(() => {
      void this.work.track(finish());
      tell();
    });
    session.latest?.end('replaced');
    session.latest = plan;
    session.ids.push(view.id);
    this.held.set(view.id, { plan, session, stored });
    if (session.closed) plan.end('disconnected');
    tell();
  }
}
