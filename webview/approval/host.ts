import type { ApprovalIntent, ApprovalMessage } from '../messages.ts';
import { channel } from '../ui/channel.ts';

export const { send, listen } = channel<ApprovalMessage, ApprovalIntent>();
