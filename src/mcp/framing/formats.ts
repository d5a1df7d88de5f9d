import type { Framing } from '../../base/launch.ts';
import type { FrameFormat } from './frames.ts';
import { newline } from './newline.ts';

export async function loadFormat(framing: Framing): Promise<FrameFormat> {
  return framing === 'newline' ? newline : (await import('./contentLength.ts')).contentLength;
}
