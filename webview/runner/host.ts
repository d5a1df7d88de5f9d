import type { QuestionIntent, RunnerIntent, RunnerMessage } from '../messages.ts';
import { channel } from '../ui/channel.ts';

export const { send, listen } = channel<RunnerMessage, RunnerIntent | QuestionIntent>();

const waiting = new Map<number, (values: string[]) => void>();
let asked = 0;

export function requestCompletion(name: string, text: string, others: Record<string, string>): Promise<string[]> {
  const id = asked++;
  send({ type: 'complete', id, name, text, others });
  return new Promise((resolve) => waiting.set(id, resolve));
}

export function receiveCompletion({ id, values }: { id: number; values: string[] }): void {
  waiting.get(id)?.(values);
  waiting.delete(id);
}
