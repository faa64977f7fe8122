/** What each folder of src/ may import, besides itself. The order is the design: all points toward market and opencl. */
const MAY_IMPORT = {
  market: [],
  support: ['market'],
  options: ['market'],
  opencl: ['options'],
  device: ['market', 'opencl'],
  charts: ['market'],
  engine: ['market', 'support', 'device', 'opencl'],
  files: ['market', 'support', 'device', 'opencl'],
  indicators: ['market', 'device', 'options', 'opencl', 'engine', 'files', 'charts'],
  lab: ['market', 'opencl', 'engine', 'files', 'charts', 'pipeline'],
  feeds: ['market', 'files'],
  signals: ['market', 'engine', 'files', 'indicators'],
  client: ['market'],
  dashboard: ['market', 'client'],
  pipeline: ['market', 'engine', 'files', 'feeds', 'indicators', 'signals'],
  backtest: ['market', 'opencl', 'charts', 'engine', 'files', 'indicators', 'signals', 'pipeline'],
  server: ['market', 'engine', 'files', 'feeds', 'indicators', 'signals', 'client', 'pipeline'],
  cluster: ['market', 'engine', 'files', 'feeds', 'indicators', 'signals', 'client', 'pipeline', 'server'],
};

module.exports = {
  forbidden: [
    {
      name: 'no-cycles',
      severity: 'error',
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } },
    },
    { name: 'ffi-only-in-opencl', severity: 'error', from: { pathNot: '^src/opencl/' }, to: { path: 'koffi' } },
    {
      name: 'no-development-packages',
      severity: 'error',
      from: {},
      to: { dependencyTypes: ['npm-dev'], dependencyTypesNot: ['type-only'] },
    },
    ...Object.entries(MAY_IMPORT).map(([folder, allowed]) => ({
      name: `${folder}-imports-one-way`,
      severity: 'error',
      from: { path: `^src/${folder}/` },
      to: { path: '^src/', pathNot: `^src/(${[folder, ...allowed].join('|')})/` },
    })),
  ],
  options: { tsPreCompilationDeps: true, doNotFollow: { path: 'node_modules' } },
};
