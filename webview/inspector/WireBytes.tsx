import type { ComponentChild, VNode } from 'preact';
import { count, revealHidden } from '../../src/base/text.ts';
import type { FrameDetail } from '../../src/records/capture/detail.ts';

type Wire = NonNullable<FrameDetail['wire']>;

const HEX_WIDTH = 16;
const HEX_BYTES = 4096;
/** Runs of well-formed UTF-8, in a string that holds one byte in each character. */
const UTF8 =
  /((?:[^\x80-\xff]|[\xc2-\xdf][\x80-\xbf]|(?:\xe0[\xa0-\xbf]|[\xe1-\xec\xee\xef][\x80-\xbf]|\xed[\x80-\x9f])[\x80-\xbf]|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]{2})+)/;

const bytesOf = (binary: string): Uint8Array => Uint8Array.from(binary, (character) => character.charCodeAt(0));
const hex = (byte: number, digits = 2): string => byte.toString(16).padStart(digits, '0');
const showLineEnds = (text: string): string => revealHidden(text.replaceAll('\r', '\\r').replaceAll('\n', '\\n\n'));

/** The frame as text, with its boundaries marked and each byte that is not UTF-8 spelled out. */
export function RawBytes({ wire }: { wire: Wire }): VNode {
  const boundary = (text: string): ComponentChild =>
    text && (
      <mark class="boundary" title="Frame boundary">
        {showLineEnds(text)}
      </mark>
    );
  const body = (base64: string): ComponentChild =>
    atob(base64)
      .split(UTF8)
      .map((run, index) =>
        index % 2
          ? showLineEnds(new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytesOf(run)))
          : run && (
              <mark class="hidden-character" title="Not UTF-8">
                {Array.from(bytesOf(run), (byte) => `\\x${hex(byte)}`).join('')}
              </mark>
            ),
      );
  return (
    <pre class="raw">
      {boundary(wire.before)}
      {body(wire.head)}
      {wire.skipped > 0 && <span class="muted">{`\n… ${count(wire.skipped, 'more byte')} …\n`}</span>}
      {body(wire.tail)}
      {boundary(wire.after)}
    </pre>
  );
}

export function HexBytes({ wire }: { wire: Wire }): VNode {
  const encode = (text: string): number[] => [...new TextEncoder().encode(text)];
  const [before, after] = [encode(wire.before), encode(wire.after)];
  const head = [...before, ...bytesOf(atob(wire.head))];
  const end = head.length + wire.skipped + atob(wire.tail).length;
  const bytes = wire.skipped > 0 ? head : [...head, ...after];
  const shown = bytes.slice(0, HEX_BYTES);
  const left = end + after.length - shown.length;

  const lines: ComponentChild[] = [];
  for (let offset = 0; offset < shown.length; offset += HEX_WIDTH) {
    const line = shown.slice(offset, offset + HEX_WIDTH);
    const text = String.fromCharCode(...line).replace(/[^ -~]/g, '·');
    lines.push(
      <span class="muted">{hex(offset, 4)} </span>,
      line.map((byte, index) => {
        const isBoundary = offset + index < before.length || offset + index >= end;
        return isBoundary ? [' ', <mark class="boundary">{hex(byte)}</mark>] : ` ${hex(byte)}`;
      }),
      `${'   '.repeat(HEX_WIDTH - line.length)}  ${text}\n`,
    );
  }
  return (
    <pre class="hex">
      {lines}
      {left > 0 && <span class="muted">… {count(left, 'more byte')}</span>}
    </pre>
  );
}
