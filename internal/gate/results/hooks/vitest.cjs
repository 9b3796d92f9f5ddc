// Vitest's --reporter displaces the project's own reporters. So this waits for
// one of those that vitest ships to start, and then joins them.
'use strict';
const path = require('path');
const { pathToFileURL } = require('url');
const { begin, wanted, withoutFrames } = require('./report.cjs');

exports.hook = async (script) => {
  try {
    const load = (name) => import(pathToFileURL(path.join(path.dirname(script), 'dist', name)).href);
    const reporters = (await load('node.js')).ReportersMap || (await load('reporters.js')).ReportersMap;
    for (const { prototype } of Object.values(reporters)) {
      const { onInit } = prototype;
      prototype.onInit = function (vitest) {
        try {
          join(vitest);
        } catch (_) {}
        return onInit && onInit.apply(this, arguments);
      };
    }
  } catch (_) {}
};

let joined = false;

function join(vitest) {
  if (joined) return;
  joined = true;
  const files = wanted('vitest');
  if (files) {
    const { config } = vitest;
    config.bail = 0;
    config.passWithNoTests = true;
    config.sequence.sequencer = class extends config.sequence.sequencer {
      sort(specs) {
        return super.sort(specs.filter((spec) => files.includes(path.resolve(spec.moduleId || spec[1]))));
      }
    };
  }
  let report = begin('vitest');
  const end = () => {
    if (report) {
      report.end(() => [
        ...vitest.state.getFiles().filter((file) => !files || files.includes(path.resolve(file.filepath))).flatMap((file) => testsOf(file, [], file.filepath)),
        ...vitest.state.getUnhandledErrors().map((error) => ({ suite: process.cwd(), outcome: 'failed', message: describe([error]) })),
      ], vitest.config.bail);
    }
    report = null;
  };
  vitest.reporters.push({ onTestRunEnd: end, onFinished: end }); // the second is for versions before 3
}

function describe(errors = []) {
  return errors.map((error) => withoutFrames([error.stack || error.message, error.diff].filter(Boolean).join('\n'))).join('\n');
}

function testsOf(task, names, file) {
  const { state, errors } = task.result || {};
  const test = { file, name: names.join(' > '), outcome: 'failed', message: state === 'fail' ? describe(errors) : '' };
  if (task.tasks) {
    const inner = task.tasks.flatMap((child) => testsOf(child, [...names, child.name], file));
    return test.message ? [...inner, { ...test, unbuilt: names.length === 0 && inner.length === 0 }] : inner;
  }
  if (state !== 'fail') test.outcome = state === 'pass' ? 'passed' : state === 'run' ? 'unfinished' : 'skipped';
  return [test];
}
