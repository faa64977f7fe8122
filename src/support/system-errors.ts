import { getSystemErrorMap } from 'node:util';
import { messageOf } from './errors.js';

/** An operating system's error in words, such as `no such file or directory`, without its code and call. */
export function reasonOf(error: unknown): string {
  const { errno, syscall } = (error ?? {}) as NodeJS.ErrnoException;
  return (syscall && errno && getSystemErrorMap().get(errno)?.[1]) || messageOf(error);
}

export function hasCode(error: unknown, code: string): boolean {
  return (error as NodeJS.ErrnoException | undefined)?.code === code;
}
