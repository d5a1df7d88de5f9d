import { messageOf } from '../base/errors.ts';
import { describeFields } from '../base/schema.ts';
import { oneLine } from '../base/text.ts';
import type { ApprovalAnswer, ApprovalRequest } from '../host/types.ts';
import type { FileChange } from '../records/types.ts';
import { diffText, toolChangeText } from './diffText.ts';
import { indent, QUOTE } from './output.ts';
import { askLine, say } from './terminal.ts';

/** The approval panel's question, in a terminal. Anything but a clear yes denies. */
export async function approveInTerminal(request: ApprovalRequest, signal: AbortSignal): Promise<ApprovalAnswer> {
  say(describe(request));
  const choices = [
    'y = allow once',
    request.toolChange && `c = allow and accept the ${request.toolChange.before ? 'change' : 'tool'}`,
    request.offers.length > 0 && 'a = always allow…',
    'e = edit arguments',
    'm = deny with a message',
    'N = deny',
  ];
  for (;;) {
    say(`\n${choices.filter(Boolean).join(', ')}`);
    const choice = (await askLine('Allow? ', signal))?.trim().toLowerCase();
    if (choice === 'y' || choice === 'yes') return { choice: 'once' };
    if (choice === 'c' && request.toolChange) return { choice: 'once', acceptChange: true };
    if (choice === 'm') return { choice: 'deny', message: await askLine('Message: ', signal) };
    if (choice !== 'e' && (choice !== 'a' || request.offers.length === 0)) return { choice: 'deny' };
    const answer = await (choice === 'e' ? edit(request, signal) : chooseRule(request, signal));
    if (answer) return answer;
  }
}

async function chooseRule({ offers }: ApprovalRequest, signal: AbortSignal): Promise<ApprovalAnswer | undefined> {
  offers.forEach(({ summary }, index) => say(`  ${index + 1}. ${summary}`));
  const typed = await askLine('Rule [1]: ', signal);
  const offer = Number(typed?.trim() || 1) - 1;
  return typed !== undefined && offers[offer] ? { choice: 'always', offer } : undefined;
}

async function edit(request: ApprovalRequest, signal: AbortSignal): Promise<ApprovalAnswer | undefined> {
  const escape = (text: string): string => `\\u${text.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const initial = JSON.stringify(request.rejectedEdit?.args ?? request.args).replace(/[^ -~]/g, escape);
  const typed = await askLine('Arguments: ', signal, { initial });
  try {
    return typed === undefined ? undefined : { choice: 'edit', args: JSON.parse(typed) };
  } catch (error) {
    say(`That is not JSON: ${messageOf(error)}`);
    return undefined;
  }
}

function describe(request: ApprovalRequest): string {
  const { caller, server, tool, args, reason, risks, rule, changes, noUndo, toolChange, rejectedEdit } = request;
  const lines = [
    `\n${oneLine(caller.name)} wants to call ${oneLine(tool.name, 300)} on ${oneLine(server)}`,
    reason && `  Its stated reason:\n${indent(reason, QUOTE)}`,
    rule && `  ! Rule: ${rule.summary} (${rule.file}:${rule.line})`,
    ...risks.map((risk) => `  ! ${risk}`),
    request.runs?.length && `\n  Command:\n${indent(request.runs.join('\n'), QUOTE)}`,
    toolChange &&
      `\n  The definition ${toolChange.before ? 'changed' : 'is new'}:\n${indent(toolChangeText(toolChange), QUOTE)}`,
    `\n  Arguments:${Object.keys(args).length === 0 ? ' none' : ''}`,
    ...Object.entries(args).map(([name, value]) => {
      const text = typeof value === 'string' ? value : JSON.stringify(value, undefined, 2);
      const label = `  ${JSON.stringify(name).slice(1, -1)}:`;
      return text.includes('\n') ? `${label}\n${indent(text, QUOTE)}` : `${label} ${text}`;
    }),
    ...changes.map(describeChange),
    noUndo && `\n  ${noUndo}`,
    rejectedEdit && `\n  Your edit was not taken: ${describeFields(rejectedEdit.errors, 'the arguments')}.`,
  ];
  return lines.filter(Boolean).join('\n');
}

function describeChange({ kind, path, movedTo, before, after, note }: FileChange): string {
  const heading = `\n  Predicted: ${kind} ${JSON.stringify(path)}${movedTo ? ` to ${JSON.stringify(movedTo)}` : ''}`;
  const detail = note ?? (before === after ? undefined : diffText(before ?? '', after ?? ''));
  return detail ? `${heading}\n${indent(detail, QUOTE)}` : heading;
}
