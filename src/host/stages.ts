import type { Stage } from '../records/types.ts';
import type { Call } from './callRecord.ts';

/** Where each call is. */
export class Stages {
  /** `note` says what the call waits for, in a few words. */
  move(call: Call, stage: Stage, note?: string): void {
    call.stage = stage;
    call.stageNote = note;
    call.activeAt = performance.now();
    if (stage === 'approval' || stage === 'sent') call.request.onStage?.(stage);
  }
}
