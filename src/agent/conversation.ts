import type { ModelCall, ModelMessage } from './types.ts';

/** What the model is told. A step holds its calls with their results, so that neither can be dropped alone. */
export interface Conversation {
  /** The repository map, as it was when the task began. */
  map?: string;
  turns: Turn[];
  folded: Folded;
  /** The key of the last call, while it is not known whether that call ran. */
  doubt?: string;
}

export type Turn =
  | { kind: 'user'; text: string }
  | { kind: 'attachment'; text: string }
  /** Postern's words to the model. The `place` is always kept, and a `digest` stands for the steps that were folded. */
  | { kind: 'place' | 'note' | 'digest'; text: string }
  | Step;

export interface Step {
  kind: 'step';
  text: string;
  calls: StepCall[];
}

export interface StepCall extends ModelCall {
  /** The tool that it reaches, where `name` may be `call_tool`. */
  tool: string;
  /** The same for calls of one tool with equal arguments. */
  key: string;
  /** The absolute path of the file or folder that it names. */
  path?: string;
  /** Stored before the call is made. `risky` is a call that must not be repeated on a guess. */
  begun?: 'harmless' | 'risky';
  result?: { text: string; isError: boolean; changed: string[] };
}

/** What is left of the steps that no longer fit. */
export interface Folded {
  paths: Array<{ path: string; changed: boolean }>;
  /** One line for each call that names no file. */
  calls: string[];
  remarks: string[];
}

const MAY_HAVE_RUN = 'It may or may not have run. Check its effect before you make it again.';

export function newConversation(): Conversation {
  return { turns: [], folded: { paths: [], calls: [], remarks: [] } };
}

export function stepsOf({ turns }: Conversation): Step[] {
  return turns.filter((turn) => turn.kind === 'step');
}

/** What to tell the model of a call that was sent and never answered. */
export function inDoubt(conversation: Conversation, call: StepCall): string {
  if (call.begun === 'harmless') return 'You may make it again.';
  conversation.doubt = call.key;
  return MAY_HAVE_RUN;
}

/** Gives a result to each call that a stop or a kill left without one. None of them is sent. */
export function settleCalls(conversation: Conversation): void {
  for (const call of stepsOf(conversation).at(-1)?.calls ?? []) {
    if (call.result) continue;
    const text = call.begun
      ? `The task was interrupted during this call. ${inDoubt(conversation, call)}`
      : 'This call was not made, because the task ended first.';
    call.result = { text, isError: true, changed: [] };
  }
}

export function messagesOf({ map, turns }: Conversation): ModelMessage[] {
  const messages: ModelMessage[] = [];
  // Some chat templates refuse two messages of the user's in a row, and Mistral's refuse one right after a tool's.
  const say = (text: string): void => {
    const last = messages.at(-1);
    if (last?.role === 'tool') messages.push({ role: 'assistant', text: 'I stopped here.', calls: [] });
    if (last?.role === 'user') last.text += `\n\n${text}`;
    else messages.push({ role: 'user', text });
  };
  if (map) say(`<repository-map>\n${map}\n</repository-map>`);
  for (const turn of turns) {
    const last = messages.at(-1);
    // A small model takes words that follow ours for more of ours, and asks what its task is.
    if (turn.kind === 'user' && last?.role === 'user') say(`The user's request:\n${turn.text}`);
    else if (turn.kind === 'user' || turn.kind === 'attachment') say(turn.text);
    else if (turn.kind === 'note' && last?.role === 'tool') last.text += `\n\n[Postern] ${turn.text}`;
    else if (turn.kind !== 'step') say(`[Postern] ${turn.text}`);
    else {
      const calls = turn.calls.map(({ id, name, args, opaque }) => ({ id, name, args, opaque }));
      messages.push({ role: 'assistant', text: turn.text, calls });
      for (const { id: callId, name, result } of turn.calls) {
        messages.push({ role: 'tool', callId, name, text: result?.text ?? '', isError: result?.isError ?? false });
      }
    }
  }
  if (messages.at(-1)?.role === 'assistant') say('[Postern] Go on.');
  return messages;
}
