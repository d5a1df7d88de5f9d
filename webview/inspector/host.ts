import { channel } from '../ui/channel.ts';
import type { InspectorIntent, InspectorMessage } from './messages.ts';

export const { send, listen } = channel<InspectorMessage, InspectorIntent>();
