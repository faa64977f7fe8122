import { CommanderError } from 'commander';
import { ClosedPipe } from '../files/output/output.js';
import { InputError, messageOf } from '../support/errors.js';
import { hasCode, reasonOf } from '../support/system-errors.js';
import { exit, isServing } from './lifetime.js';
import { createProgram } from './program.js';

const [DONE, FAILED, BAD_USAGE] = [0, 1, 2];

/** Prints one sentence, and returns the exit status. */
function report(error: unknown): number {
  if (error instanceof ClosedPipe) return DONE;
  if (error instanceof CommanderError) {
    if (error.exitCode === 0 || error.code === 'commander.help') return error.exitCode === 0 ? DONE : BAD_USAGE;
    const text = error.message.replace(/^error: (.)/, (_, first) => first.toUpperCase()).replace(/\n\((.*)\)$/, '. $1');
    console.error(/[.?]$/.test(text) ? text : `${text}; see --help.`);
    return BAD_USAGE;
  }
  // A build log has lines of its own; any other control character could drive the terminal.
  console.error(process.env.TICKWRIGHT_DEBUG ? error : messageOf(error).replace(/(?![\n\t])\p{Cc}/gu, '?'));
  return error instanceof InputError ? BAD_USAGE : FAILED;
}

export async function run(): Promise<void> {
  process.on('uncaughtException', (error) => void exit(report(error)));
  process.stderr.on('error', () => {});
  process.stdout.on('error', (error) => {
    if (!hasCode(error, 'EPIPE') && !isServing())
      void exit(report(new Error(`Cannot write standard output: ${reasonOf(error)}.`)));
  });
  await exit(
    await createProgram()
      .parseAsync()
      .then(() => Number(process.exitCode ?? DONE), report),
  );
}
