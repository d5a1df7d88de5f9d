import { isObject, type JsonObject, textOf } from '../../base/json.ts';
import { count, oneLine } from '../../base/text.ts';
import type { Frame } from './frame.ts';
import { idText } from './jsonText.ts';

const LENGTH = 200;

/** What a row shows of a frame's body. */
export interface Glance {
  id?: string;
  preview: string;
  call?: string;
  trace?: string;
}

export function glanceAt(frame: Frame): Glance {
  const id = idText(frame.value, frame.text);
  const { call, trace } = frame.head;
  return { id: id === undefined ? id : oneLine(id, 80), preview: oneLine(previewOf(frame), LENGTH), call, trace };
}

function previewOf({ head, text, value }: Frame): string {
  if (!isObject(value)) return text;
  const field = (key: string): string => textOf(value[key]);
  switch (head.kind ?? 'message') {
    case 'start':
    case 'exit':
      return field('description');
    case 'http':
      return field('url');
    case 'oauth':
      return field('detail');
    case 'question':
    case 'approval':
    case 'abandoned':
      return field('reason');
    case 'dropped':
      return `${count(Number(value.frames), 'frame')} could not be recorded`;
    default:
      // Parsing has rounded such a number, so only the text itself is true.
      return /[:,[]\s*-?\d{16}/.test(text) ? exactPreview(text) : messagePreview(value);
  }
}

function exactPreview(json: string): string {
  const start = /"(?:arguments|result)":/.exec(json) ?? /"(?:params|error)":/.exec(json);
  return start ? json.slice(start.index + start[0].length) : json;
}

function messagePreview({ method, params, result, error }: JsonObject): string {
  if (isObject(error)) return textOf(error.message);
  if (isObject(result)) {
    const [block] = Array.isArray(result.content) ? (result.content as unknown[]) : [];
    return isObject(block) && typeof block.text === 'string' ? block.text : withoutMeta(result);
  }
  if (!isObject(params)) return textOf(params ?? result);
  if (method === 'tools/call') return textOf(params.arguments);
  if (method === 'notifications/message') return `${textOf(params.level)}: ${textOf(params.data)}`;
  if (method !== 'notifications/progress') return withoutMeta(params);
  const total = params.total === undefined ? '' : ` of ${textOf(params.total)}`;
  return `${textOf(params.progress)}${total} ${textOf(params.message)}`;
}

function withoutMeta({ _meta, ...rest }: JsonObject): string {
  return Object.keys(rest).length > 0 ? textOf(rest) : '';
}
