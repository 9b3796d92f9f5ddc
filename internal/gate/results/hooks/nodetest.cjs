// A reporter for "node --test" that prints nothing.
'use strict';
const path = require('path');
const { fileURLToPath } = require('url');
const { begin, withoutFrames } = require('./report.cjs');

module.exports = async function* (events) {
  const report = begin('node');
  const seen = [];
  for await (const event of events) {
    if (/^test:(start|pass|fail|stderr)$/.test(event.type)) seen.push(event);
  }
  report.end(() => testsOf(seen));
};

// Node reports each file's tests together, in the order in which they are declared.
function testsOf(events) {
  const tests = [];
  const names = [];
  const printed = {};
  let file;
  for (const { type, data } of events) {
    const own = data.file && path.resolve(data.file.startsWith('file:') ? fileURLToPath(data.file) : data.file);
    if (type === 'test:stderr') {
      printed[own] = (printed[own] || '') + data.message;
      continue;
    }
    if (data.nesting === 0) file = own;
    names.splice(data.nesting, Infinity, data.name);
    if (type === 'test:start') continue;
    const { error, type: kind } = data.details || {};
    const test = { file, name: names.join(' > '), outcome: type === 'test:pass' ? 'passed' : 'failed' };
    const ownError = error && error.failureType !== 'subtestsFailed';
    if (kind === 'suite' && !ownError) continue; // its tests say it all
    if (data.skip || data.todo) {
      test.outcome = 'skipped';
    } else if (ownError) {
      const cause = error.cause || error;
      test.message = withoutFrames(cause.stack || cause.message || cause);
    }
    // A file stands for itself if it declares no test, or fails outside of them.
    if (data.nesting === 0 && path.resolve(data.name) === file) {
      test.name = '';
      if (ownError) {
        test.message = withoutFrames(printed[file] || test.message);
        test.unbuilt = /^(SyntaxError|ReferenceError|TypeError: .* is not a (function|constructor)|Error.*: Cannot find (module|package))/m.test(test.message);
      }
    }
    tests.push(test);
  }
  return tests;
}
