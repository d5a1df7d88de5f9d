import { abortError } from '../base/abort.ts';
import { PosternError } from '../base/errors.ts';
import { jsonSize } from '../base/json.ts';
import { describeFields, type Validator } from '../base/schema.ts';
import { SHOWN_META } from '../base/workspaceServer.ts';
import type { CallToolResult } from '../mcp/types.ts';
import { checkAgentName } from '../policy/callers.ts';
import type { Audit } from '../records/audit/audit.ts';
import type { Redactor } from '../records/redactor.ts';
import type { CallOutcome } from '../records/types.ts';
import type { UndoStore } from '../records/undo/store.ts';
import type { Approvals } from './approvals.ts';
import { takeArguments } from './arguments.ts';
import { failedAs, isUnanswered, newCall, outcomeOf, recordOf, type Call } from './callRecord.ts';
import { FileTurns } from './fileTurns.ts';
import type { Judge, Judgement } from './judge.ts';
import type { Lineage } from './lineage.ts';
import { previewOf } from './localFiles.ts';
import { maskedProgress } from './progress.ts';
import type { ServerSet } from './servers.ts';
import type { Stages } from './stages.ts';
import { outputValidator } from './tools.ts';
import type { CallRequest, CallResult } from './types.ts';
import { verdictOf, type Verdict } from './verdict.ts';

interface Parts {
  servers: ServerSet;
  judge: Judge;
  approvals: Approvals;
  audit: Audit;
  undo: UndoStore;
  redactor: Redactor;
  stages: Stages;
  lineage: Lineage;
}

/** The one way to a tool: resolve, validate, decide, approve, record, send, check the result, record. */
export class Pipeline {
  private readonly turns = new FileTurns();

  constructor(private readonly parts: Parts) {}

  async call(request: CallRequest): Promise<CallResult> {
    const { redactor, servers, stages, lineage } = this.parts;
    const call = newCall(request, lineage.traceOfParent(request));
    const { callId: id, traceId } = call.tag;
    stages.enter(call);
    try {
      request.onBegin?.(call.tag);
      if (request.caller.kind === 'agent') checkAgentName(request.caller.name);
      call.args = takeArguments(request.args);
      lineage.admit(call);
      const { judgement, refusal, why } = (call.verdict = await this.decide(call));
      call.args = judgement.facts.args;
      if (refusal) {
        if (call.approvalMs === undefined) this.announce(call, judgement, false, why);
        throw refusal;
      }
      const validate = await outputValidator(judgement.view.tool);
      const result = await (judgement.view.risk === 'read' ? this.send(call, judgement) : this.write(call, judgement));
      call.resultBytes = jsonSize(result);
      if (validate) checkResult(request.tool, result, validate);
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
      const outcome = { ...outcomeOf(call, failedAs(call, failure.code)), errorCode: failure.code };
      this.finish(call, call.verdict?.why ?? failure.message, outcome);
      throw failure;
    } finally {
      stages.leave(call);
    }
  }

  /** Calls that are judged together may all find the plan's last call free. Those that miss it are judged again. */
  private async decide(call: Call): Promise<Verdict> {
    for (;;) {
      const judged = await this.parts.judge.judge(call.request, call.args);
      call.planId = judged.plan?.view.id;
      const verdict = judged.decision.action === 'ask' ? await this.approve(call, judged) : verdictOf(judged);
      const { plan } = verdict.judgement;
      call.planId = plan?.view.id;
      if (verdict.by !== 'plan' || plan!.spend()) return verdict;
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
  private async write(call: Call, judgement: Judgement): Promise<CallToolResult> {
    const { audit, undo, redactor } = this.parts;
    const begin = (): void => audit.begin(recordOf(call, call.verdict?.why ?? '', redactor));
    const { paths, changes } = await previewOf(judgement);
    if (paths.length === 0) {
      begin();
      return this.send(call, judgement);
    }
    const rewritten = changes.map(({ path }) => path);
    if (this.turns.isTaken(rewritten)) this.parts.stages.move(call, 'queued', 'behind another call to the same file');
    return this.turns.run(rewritten, call.request.signal, async (waited) => {
      begin();
      const checkpoint = await undo.keep(
        call.tag.callId,
        paths,
        waited ? (await previewOf(judgement)).changes : changes,
      );
      let succeeded: boolean | undefined;
      try {
        const result = await this.send(call, judgement);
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

  private async send(call: Call, { server, connection, view }: Judgement): Promise<CallToolResult> {
    const { signal, onProgress } = call.request;
    if (signal?.aborted) throw abortError(signal);
    call.sent = true;
    this.parts.stages.move(call, 'sent');
    const meta = this.parts.lineage.metaFor(call, connection!.catalog);
    const report = maskedProgress(onProgress, this.parts.redactor);
    const result = await connection!.callTool({
      tool: view.tool,
      args: call.args,
      meta: server.isBuiltIn ? { ...meta, [SHOWN_META]: view.tool.description } : meta,
      call: call.tag,
      signal,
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
