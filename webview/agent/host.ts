import { channel } from '../ui/channel.ts';
import type { AgentIntent, AgentMessage } from './messages.ts';

export const { send, listen } = channel<AgentMessage, AgentIntent>();
