import type { JSONRPCMessage, RequestId } from '@modelcontextprotocol/client';
import { PosternError } from '../../base/errors.ts';
import type { Framing } from '../../base/launch.ts';
import { oneLine } from '../../base/text.ts';
import type { WireEvent } from '../../base/wire.ts';
import { loadFormat } from '../framing/formats.ts';
import { failedAnswer, frameTooLarge } from '../framing/messages.ts';
import { StreamTransport, type StreamOptions } from './stream.ts';
import type { ServerTransport } from './types.ts';

export const USE_CONTENT_LENGTH = 'set "framing": "content-length" in its entry';
const IF_HEADERS = `If it uses LSP's headers, ${USE_CONTENT_LENGTH}.`;

/** A start in which the server answered nothing at all. */
export class SilentStart extends PosternError {}

/** Our side of a stream to a server. It can tell what is wrong with a server that never answers. */
export class ServerStream extends StreamTransport implements ServerTransport {
  failure?: PosternError;
  protected answered = false;
  private heard = false;
  private junk?: string;
  private prettyPrints = false;

  constructor(
    protected readonly name: string,
    protected readonly framing: Framing,
    stream: StreamOptions,
  ) {
    super({
      ...stream,
      tap: (event) => {
        stream.tap(event);
        if (!this.answered) this.inspect(event);
      },
    });
    stream.input.once('data', () => (this.heard = true));
  }

  explainSilence(): { cause: string; suggestion: string } {
    if (this.junk && this.prettyPrints) {
      return {
        cause: 'It pretty-prints its JSON over several lines.',
        suggestion: 'It must write each message on one line, with no indentation.',
      };
    }
    if (this.junk) {
      return {
        cause: `It printed text that is not MCP: "${this.junk}".`,
        suggestion:
          'Check that it is an MCP server, and whether it needs an argument such as --stdio.' +
          (this.framing === 'newline' ? ` ${IF_HEADERS}` : ''),
      };
    }
    if (this.answered) return { cause: '', suggestion: 'Look at its log. If it is only slow, raise its "timeoutMs".' };
    if (this.framing === 'content-length') {
      return { cause: 'It sent no whole frame.', suggestion: 'If it reads one message a line, remove its "framing".' };
    }
    return this.heard
      ? { cause: 'What it sent does not end in a newline.', suggestion: 'It must end each message with one.' }
      : {
          cause: 'It sent nothing: it is still starting, or it waits for Content-Length framing.',
          suggestion: `If it is slow to start, raise its "timeoutMs". ${IF_HEADERS}`,
        };
  }

  async tryHeaders(): Promise<void> {
    if (this.framing !== 'newline') return;
    const headers = await loadFormat('content-length');
    // The first header ends the line on which, for such a server, all that we have sent so far stands.
    const format = {
      boundary: (body: string) => ({ before: `Ignore: this\r\n${headers.boundary(body)?.before}`, after: '\n' }),
    };
    await this.sendFramed(format, { jsonrpc: '2.0', id: 'framing', method: 'ping' });
  }

  protected fail(failure: PosternError): void {
    if (this.closed) return;
    this.failure = failure;
    void this.close();
  }

  protected override tooLarge(id: RequestId): void {
    this.deliver(failedAnswer(id, frameTooLarge()));
  }

  protected override deliver(message: JSONRPCMessage): void {
    if ('result' in message) {
      this.answered = true;
      this.junk = undefined;
    }
    super.deliver(message);
  }

  private inspect(event: WireEvent): void {
    if (event.kind !== 'junk') return;
    const text = event.bytes.toString('utf8', 0, 1024);
    this.junk = oneLine(text) || this.junk;
    this.prettyPrints ||= /^\s*"jsonrpc"\s*:\s*"2\.0",?\s*$/.test(text);
    if (this.framing === 'newline' && /content-length: *\d+\r\n$/i.test(text)) {
      this.wrongFraming('Content-Length framing', `To use it, ${USE_CONTENT_LENGTH}.`);
    } else if (this.framing === 'content-length' && /^\{.*"jsonrpc"/.test(text)) {
      this.wrongFraming('one message a line', 'Remove "framing" from its entry.');
    }
  }

  private wrongFraming(found: string, suggestion: string): void {
    const message = `"${this.name}" answers with ${found}, but is set up for ${this.framing} framing.`;
    this.fail(new PosternError('protocol_error', message, suggestion));
  }
}
