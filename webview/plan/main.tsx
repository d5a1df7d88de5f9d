import { mount } from '../ui/mount.ts';
import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import '../approval/approval.css';
import { Icon } from '../ui/marks.tsx';
import { listen } from './host.ts';
import type { PlanMessage } from './messages.ts';
import './plan.css';
import { ProposalPage } from './ProposalPage.tsx';
import { ReportPage } from './ReportPage.tsx';

function App(): VNode | null {
  const [message, setMessage] = useState<PlanMessage>();
  useLayoutEffect(() => listen(setMessage), []);
  if (!message) return null;
  if (message.type === 'expired') {
    return (
      <main class="empty">
        <Icon name="watch" />
        <h1 aria-live="polite">The plan got no answer in time, so it was not approved.</h1>
      </main>
    );
  }
  return (
    <div class="frame">
      {message.type === 'request' ? (
        <ProposalPage key={message.request.id} request={message.request} showing={message.showing} />
      ) : (
        <ReportPage report={message.report} changes={message.changes} />
      )}
    </div>
  );
}

mount(<App />);
