import { readdirSync, statSync } from 'node:fs';
import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

/** It replaces the exports of a module, which only Vitest's own loader allows. */
const SPIES_ON_MODULES = 'test/opencl/failures.test.ts';

/**
 * Tests import the source's built files, and Node loads those itself. Under Vitest's loader each use of an imported name
 * is a call, which makes the hot loops several times as slow as in the product.
 */
const builtSource = {
  name: 'built-source',
  enforce: 'pre',
  resolveId(name, importer) {
    const [, path] = /^(?:\.\.\/)+src\/(?!dashboard\/)(.*\.js)$/.exec(name) ?? [];
    return path && !importer.endsWith(SPIES_ON_MODULES) ? `${import.meta.dirname}/dist/${path}` : undefined;
  },
};

const changedMs = (path) => statSync(`${import.meta.dirname}/${path}`, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const unbuilt = readdirSync(`${import.meta.dirname}/src`, { recursive: true }).find(
  (name) => name.endsWith('.ts') && changedMs(`src/${name}`) > changedMs('dist/index.js'),
);
if (unbuilt) throw new Error(`The tests load dist/, and src/${unbuilt} is newer; build first, with npm run build.`);

/** One plain line of totals, for tools that read CI logs. */
const totals = {
  onTestRunEnd(modules) {
    const states = modules.flatMap((module) => [...module.children.allTests()].map((test) => test.result().state));
    const count = (state) => states.filter((other) => other === state).length;
    console.log(`${count('passed')} passed, ${count('failed')} failed, ${count('skipped')} skipped`);
  },
};

/** These go first, so that the run does not end with one of them and an idle core. */
const LONGEST =
  /test\/(?:package|(?:cluster|formulas|dashboard|engine)\/.*|.*\/(?:commands|real-data|faults|scanner|lanes|plug-ins))\.test/;

class LongestFirst extends BaseSequencer {
  async sort(files) {
    const isLong = ({ moduleId }) => Number(LONGEST.test(moduleId));
    // A process is used again only while one project's files follow each other.
    const isAlone = ({ project }) => Number(project.config.isolate);
    return (await super.sort(files)).sort((a, b) => isAlone(b) - isAlone(a) || isLong(b) - isLong(a));
  }
}

/**
 * These share a process, which saves loading and warming the product for each. A test that leaves its process changed
 * does not belong here: after `failover`, the device seems to hang.
 */
const SHARING = [
  'test/{backtest,files,formulas,fuzz,indicators,lab,library,limits,market,recorded,rules,sweep,trading}/*.test.ts',
  'test/engine/!(failover).test.ts',
];

export default defineConfig({
  plugins: [builtSource],
  test: {
    server: { deps: { external: [/\/dist\//] } },
    projects: [
      { extends: true, test: { name: 'alone', include: ['test/**/*.test.ts'], exclude: SHARING } },
      { extends: true, test: { name: 'sharing', include: SHARING, isolate: false, restoreMocks: true } },
    ],
    // In worker threads, OpenCL finds no device.
    pool: 'forks',
    // One more than CI's cores, since many tests wait for a timeout, a broker or a browser.
    maxWorkers: 3,
    sequence: { sequencer: LongestFirst },
    // Or PoCL compiles each kernel again for each size of group. The tests of the package and of drivers' traps undo this.
    env: { POCL_WORK_GROUP_SPECIALIZATION: '0' },
    testTimeout: 90_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 30_000, interval: 20 } },
    reporters: ['default', totals],
  },
});
