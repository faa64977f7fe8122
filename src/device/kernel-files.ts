import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import type { SourceFile } from '../opencl/index.js';

const FOLDER = new URL('../../kernels/', import.meta.url);

/** Some of the project's own OpenCL C, by its paths within kernels/. */
export function kernelFiles(...paths: string[]): SourceFile[] {
  return paths.map((path) => ({ name: basename(path), text: readFileSync(new URL(path, FOLDER), 'utf8') }));
}
