import { hostname } from 'node:os';
import { InputError } from '../support/errors.js';
import type { Broker } from './broker.js';

const ANSWER_TIMEOUT_MS = 2000;

export type Role = `${'ingest' | 'worker'}.${number}` | `gateway.${string}`;

/** What the process that has a job says when asked. */
export type Claim<Report> = Report & { readonly owner: string };

const subjectOf = ({ name }: Broker, job: Role): string => `${name}.claims.${job}`;

/**
 * Asks who has a job. NATS says at once that nobody listens, so a process that was killed holds nothing. One that
 * is frozen counts as gone; should it wake, the streams refuse its writes.
 */
export async function whoHas<Report>(broker: Broker, job: Role): Promise<Claim<Report> | undefined> {
  try {
    return (await broker.connection.request(subjectOf(broker, job), '', { timeout: ANSWER_TIMEOUT_MS })).json();
  } catch {
    return undefined;
  }
}

/** Takes jobs for as long as the connection lasts. `advice` is for the user, if another process has one of them. */
export async function claim(
  broker: Broker,
  jobs: readonly Role[],
  advice: string,
  report: () => object,
): Promise<void> {
  const claims = await Promise.all(jobs.map((job) => whoHas(broker, job)));
  const taken = claims.findIndex(Boolean);
  if (taken >= 0) {
    const [role, which] = jobs[taken].split('.');
    const name = role === 'gateway' ? `The gateway ${which}` : `The ${role} of partition ${which}`;
    throw new InputError(`${name} is already running, as ${claims[taken]?.owner}; stop that, or ${advice}.`);
  }
  const owner = `process ${process.pid} on ${hostname()}`;
  for (const job of jobs) {
    broker.connection.subscribe(subjectOf(broker, job), {
      callback: (error, question) => void (error || question.respond(JSON.stringify({ ...report(), owner }))),
    });
  }
  await broker.connection.flush();
}
