/** Every failure code, with the exit status that the CLI gives it. */
export const ERROR_CODES = {
  server_error: 1,
  invalid_result: 1,
  check_failed: 1,
  undo_conflict: 1,
  task_unfinished: 1,
  result_not_kept: 1,
  export_failed: 1,
  internal: 1,

  usage: 2,
  invalid_config: 2,
  invalid_arguments: 2,
  invalid_context: 2,
  contract_mismatch: 2,
  loop_detected: 2,
  unknown_server: 2,
  unknown_tool: 2,
  not_found: 2,
  server_disabled: 2,
  unsupported: 2,
  limit_exceeded: 2,
  key_conflict: 2,
  state_unreadable: 2,
  state_unwritable: 2,

  untrusted: 3,
  denied: 3,
  approval_required: 3,
  approval_expired: 3,
  policy_unreadable: 3,
  audit_failed: 3,
  sign_in_required: 3,

  command_not_found: 4,
  sandbox_unavailable: 4,
  server_exited: 4,
  server_unreachable: 4,
  protocol_error: 4,
  frame_too_large: 4,
  timeout: 4,
  outcome_unknown: 4,
  cancelled: 4,
  deadline_exceeded: 4,
  queued: 4,
  expired: 4,
} as const;

export type ErrorCode = keyof typeof ERROR_CODES;

/** A failure as plain data: its cause, and the next step. */
export interface Failure {
  code: ErrorCode;
  message: string;
  suggestion: string;
  /** For `invalid_arguments` and `invalid_result`: what is wrong with each field. */
  fields?: FieldError[];
  /** For `queued`: the id under which the outbox holds the call. */
  outboxId?: string;
  /** The call that failed, for a caller that has no result to read its id from. */
  callId?: string;
}

export interface FieldError {
  /** A JSON Pointer to the field, also when the field is missing. Empty for the whole value. */
  path: string;
  message: string;
}

export class PosternError extends Error implements Failure {
  override readonly name = 'PosternError';
  readonly fields?: FieldError[];
  readonly outboxId?: string;
  readonly callId?: string;

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly suggestion: string,
    options?: { cause?: unknown; fields?: FieldError[]; outboxId?: string; callId?: string },
  ) {
    super(message, options);
    this.fields = options?.fields;
    this.outboxId = options?.outboxId;
    this.callId = options?.callId;
  }

  static of(failure: Failure): PosternError {
    return new PosternError(failure.code, failure.message, failure.suggestion, failure);
  }

  static from(error: unknown): PosternError {
    if (error instanceof PosternError) return error;
    return new PosternError('internal', messageOf(error), 'This is a fault in Postern. Please report it.', {
      cause: error,
    });
  }

  toJSON(): Failure {
    const { code, message, suggestion, fields, outboxId, callId } = this;
    return {
      code,
      message,
      suggestion,
      ...(fields && { fields }),
      ...(outboxId && { outboxId }),
      ...(callId && { callId }),
    };
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `ENOENT`-style code of a failed system call. */
export function errnoOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}
