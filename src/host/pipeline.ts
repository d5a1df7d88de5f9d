import { abortError } from '../base/abort.ts';
import { PosternError } from '../base/errors.ts';
import { jsonSize } from '../base/json.ts';
import { describeFields, type Validator } from '../base/schema.ts';
import { SHOWN_META } from '../base/workspaceServer.ts';
import type { CallToolResult } from '../mcp/types.ts';
import { checkAgentName } from '../policy/callers.ts';
import { WITHHELD_META } from '../policy/withheld.ts';
import type { Audit } from '../records/audit/audit.ts';
import type { Redactor } from '../records/redactor.ts';
import type { CallOutcome } from '../records/types.ts';
import type { UndoStore } from '../records/undo/store.ts';
import type { Approvals } from './approvals.ts';
import { takeArguments } from './arguments.ts';
import { failedOutcomeOf, isUnanswered, newCall, outcomeOf, recordOf, type Call } from './callRecord.ts';
import { CONTEXT_META } from './context.ts';
import type { Delivery } from './delivery/delivery.ts';
import type { Again, Course } from './delivery/types.ts';
import { FileTurns } from './fileTurns.ts';
import type { Judge, Judgement } from './judge.ts';
import type { Lineage } from './lineage.ts';
import { previewOf } from './localFiles.ts';
import { maskedProgress } from './progress.ts';
import type { ServerSet } from './servers.ts';
import type { Stages } from './stages.ts';
import { outputValidator } from './tools.ts';
import type { CallRequest, CallResult } from './types.ts';
import { takenBack, verdictOf, type Verdict } from './verdict.ts';

interface Parts {
  servers: ServerSet;
  judge: Judge;
  approvals: Approvals;
  audit: Audit;
  undo: UndoStore;
  redactor: Redactor;
  stages: Stages;
  lineage: Lineage;
  delivery: Delivery;
}

/** The one way to a tool: resolve, validate, decide, approve, record, send, check the result, record. */
export class Pipeline {
  private readonly turns = new FileTurns();

  constructor(private readonly parts: Parts) {}

  /** `course` is for the outbox, which takes the middle steps itself. */
  call(request: CallRequest, course?: Course): Promise<CallResult> {
    const call = newCall(request, this.parts.lineage.traceOfParent(request));
    if (!request.meta?.[CONTEXT_META]) return this.carry(call, course);
    return new Promise((resolve, reject) => {
      call.dismiss = reject;
      this.carry(call, course).then(resolve, reject);
    });
  }

  /** Resolves, validates, decides and asks, and throws if the answer is no. A call may be decided more than once. */
  async decide(call: Call): Promise<Judgement> {
    for (;;) {
      const judged = await this.parts.judge.judge(call.request, call.args);
      const standing = call.standing?.(judged);
      if (!standing) call.planId = judged.plan?.view.id;
      const asks = !standing && judged.decision.action === 'ask';
      const verdict = standing ?? (asks ? await this.approve(call, judged) : verdictOf(judged));
      const { judgement, refusal, why } = verdict;
      if (!standing) call.planId = judgement.plan?.view.id;
      // Calls that are judged together may all find the plan's last call free. Those that miss it are judged again.
      if (!standing && verdict.by === 'plan' && !judgement.plan!.spend()) continue;
      call.verdict = verdict;
      call.record = undefined;
      call.args = judgement.facts.args;
      if (!refusal) return judgement;
      if (!asks) this.announce(call, judgement, false, why);
      throw refusal;
    }
  }

  /** Sends an allowed call and checks its result. With `again`, a failed attempt may be followed by another. */
  async run(call: Call, judgement: Judgement, again?: Again): Promise<CallToolResult> {
    const { tool, risk } = judgement.view;
    const validate = await outputValidator(tool);
    const result = await (risk === 'read' ? this.send(call, judgement, again) : this.write(call, judgement, again));
    call.resultBytes = jsonSize(result);
    if (validate) checkResult(call.request.tool, result, validate);
    return result;
  }

  private async carry(call: Call, course: Course | undefined): Promise<CallResult> {
    const { redactor, servers, stages, lineage, delivery } = this.parts;
    const { request } = call;
    const { callId: id, traceId } = call.tag;
    stages.enter(call);
    try {
      request.onBegin?.(call.tag);
      if (request.caller.kind === 'agent') checkAgentName(request.caller.name);
      call.args = takeArguments(request.args);
      lineage.admit(call);
      if (servers.loading) await servers.loading;
      const result = await (course?.(call) ??
        (delivery.governs(call) ? delivery.deliver(call) : this.run(call, await this.decide(call))));
      const { why } = call.verdict!;
      const outcome = outcomeOf(call, result.isError ? 'error' : 'ok');
      this.finish(call, why, outcome);
      return {
        id,
        traceId,
        result: request.caller.kind === 'agent' ? await redactor.maskInTurns(result) : result,
        args: call.args,
        why,
        durationMs: outcome.durationMs,
        effect: call.effect,
      };
    } catch (error) {
      const failure = servers.masked(error);
      this.finish(call, call.verdict?.why ?? failure.message, failedOutcomeOf(call, PosternError.from(error)));
      throw failure;
    } finally {
      stages.leave(call);
    }
  }

  private finish(call: Call, why: string, outcome: CallOutcome): void {
    const record = recordOf(call, why, this.parts.redactor);
    this.parts.audit.finish(record, outcome);
    call.request.onEnd?.({ ...record, ...outcome });
  }

  private async approve(call: Call, judgement: Judgement): Promise<Verdict> {
    const asked = performance.now();
    judgement.server.tap({ kind: 'question', call: call.tag, tool: call.request.tool, reason: judgement.decision.why });
    try {
      const request = { ...call.request, onStage: (): void => this.parts.stages.move(call, 'approval') };
      const verdict = await this.parts.approvals.settle(request, call.tag.callId, judgement);
      call.approvalMs = performance.now() - asked;
      this.announce(call, verdict.judgement, !verdict.refusal, verdict.why);
      return verdict;
    } catch (error) {
      call.approvalMs = performance.now() - asked;
      this.announce(call, judgement, false, PosternError.from(error).message);
      throw error;
    }
  }

  private announce(
    { tag, request, approvalMs = 0 }: Call,
    { server }: Judgement,
    allowed: boolean,
    reason: string,
  ): void {
    server.tap({ kind: 'approval', call: tag, tool: request.tool, allowed, reason, waitedMs: approvalMs });
  }

  /** A call that may write is in the audit, and the files that it names are kept, before it leaves. */
  private async write(call: Call, judgement: Judgement, again?: Again): Promise<CallToolResult> {
    const { audit, undo, redactor } = this.parts;
    const begin = (): void => audit.begin(recordOf(call, call.verdict?.why ?? '', redactor));
    const { paths, changes } = await previewOf(judgement);
    if (paths.length === 0) {
      begin();
      return this.send(call, judgement, again);
    }
    const rewritten = changes.map(({ path }) => path);
    if (this.turns.isTaken(rewritten)) this.parts.stages.move(call, 'queued', 'behind another call to the same file');
    return this.turns.run(rewritten, call.request.signal, async (waited) => {
      if (waited) await this.confirm(call);
      begin();
      const checkpoint = await undo.keep(
        call.tag.callId,
        paths,
        waited ? (await previewOf(judgement)).changes : changes,
      );
      let succeeded: boolean | undefined;
      try {
        const result = await this.send(call, judgement, again);
        succeeded = !result.isError;
        return result;
      } catch (error) {
        if (!isUnanswered(call, PosternError.from(error).code)) succeeded = false;
        throw error;
      } finally {
        call.effect = await checkpoint.settle(succeeded);
        if (call.stage === 'answered') this.parts.stages.move(call, 'checked');
      }
    });
  }

  /** The wait behind another call may be long, and the rules may change meanwhile. */
  private async confirm(call: Call): Promise<void> {
    const now = await this.parts.judge.judge({ ...call.request, offline: true }, call.args);
    const verdict = takenBack(call.verdict!, now);
    if (!verdict) return;
    call.verdict = verdict;
    throw verdict.refusal!;
  }

  private send(call: Call, judgement: Judgement, again: Again | undefined): Promise<CallToolResult> {
    const attempt = this.attempt(call, judgement);
    if (!again) return attempt;
    return attempt.catch(async (error: unknown) => this.send(call, await again(PosternError.from(error)), again));
  }

  private async attempt(call: Call, { server, connection, view, withheld }: Judgement): Promise<CallToolResult> {
    const { signal, onProgress } = call.request;
    if (signal?.aborted) throw abortError(signal);
    call.sent = true;
    this.parts.stages.move(call, 'sent');
    const meta = this.parts.lineage.metaFor(call, connection!.catalog);
    const report = maskedProgress(onProgress, this.parts.redactor);
    const result = await connection!.callTool({
      tool: view.tool,
      args: call.args,
      meta: server.isBuiltIn ? { ...meta, [SHOWN_META]: view.tool.description, [WITHHELD_META]: withheld } : meta,
      call: call.tag,
      signal,
      onRequest: (id) => (call.requestId = id),
      onProgress: (progress) => {
        call.activeAt = performance.now();
        report?.(progress);
      },
    });
    this.parts.stages.move(call, 'answered');
    return result;
  }
}

function checkResult(tool: string, result: CallToolResult, validate: Validator): void {
  if (result.isError) return;
  const missing = result.structuredContent === undefined;
  const fields = missing ? [{ path: '', message: 'is missing' }] : validate(result.structuredContent);
  if (fields.length === 0) return;
  throw new PosternError(
    'invalid_result',
    `${tool} ran, but its result breaks its own output schema: ${describeFields(fields, 'structuredContent')}.`,
    "The call may have had its effect, so check before repeating it. Report this to the server's author.",
    { fields },
  );
}
