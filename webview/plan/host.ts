import { channel } from '../ui/channel.ts';
import type { PlanMessage, ProposalIntent, ReportIntent } from './messages.ts';

export const { send, listen } = channel<PlanMessage, ProposalIntent | ReportIntent>();
