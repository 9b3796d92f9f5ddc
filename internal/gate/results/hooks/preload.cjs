// Node loads this before any script of a check. It hooks jest and vitest, and
// keeps the collector out of the environment of the tests that they run.
'use strict';
try {
  const fs = require('fs');
  const path = require('path');
  const { env } = process;
  const set = (name, value) => (value ? (env[name] = value) : delete env[name]);
  const leave = (name) => {
    if ((env[name] || '').includes('epicloop-results-')) {
      set(name, env[name].split(path.delimiter).filter((entry) => !entry.includes('epicloop-results-')).join(path.delimiter));
    }
  };

  let script = process.argv[1] || '';
  try {
    script = fs.realpathSync(script);
  } catch (_) {}
  const from = (...packages) => packages.some((name) => script.split(path.sep).join('/').includes(`/node_modules/${name}/`));
  const jest = from('jest', 'jest-cli') || (from('react-scripts', '@craco/craco') && path.basename(script) === 'test.js');
  const vitest = path.basename(script) === 'vitest.mjs';

  // Children get the preload from the shim. Only yarn hands it on, for it starts node by its path.
  if (!/^yarn\b/.test(path.basename(script)) && env.NODE_OPTIONS) {
    set('NODE_OPTIONS', env.NODE_OPTIONS.replace(/ ?--require "[^"]*epicloop-results-[^"]*"/g, ''));
  }
  leave('PATH');
  if (jest || vitest || env.NODE_TEST_CONTEXT) {
    leave('PYTHONPATH');
    if (require('worker_threads').isMainThread && !env.JEST_WORKER_ID && !env.VITEST && !env.NODE_TEST_CONTEXT) {
      require(jest ? './jest.cjs' : './vitest.cjs').hook(script);
    }
  } else if (env.PATH) {
    // The shim left PATH to start node, and a version manager may have gone ahead of it.
    env.PATH = path.join(__dirname, '..', 'bin') + path.delimiter + env.PATH;
  }
} catch (_) {}
