// What the hooks for JavaScript's runners share. Nothing here throws: a report
// that cannot be written must cost only the results.
'use strict';
const fs = require('fs');
const path = require('path');

const folder = path.dirname(__dirname);

// begin starts the report of a runner, in the format that collect.go reads.
exports.begin = (runner) => {
  const file = path.join(folder, 'reports', `${Date.now()}-${process.pid}`);
  const write = (text) => {
    try {
      fs.appendFileSync(file, text);
    } catch (_) {}
  };
  write(JSON.stringify({ runner, dir: process.cwd() }) + '\n');
  return {
    // end takes a function that returns the tests, and whether the runner stops at a failure.
    end(tests, failsFast) {
      let text;
      try {
        text = tests().map((test) => JSON.stringify({ suite: test.file, ...test }) + '\n').join('');
      } catch (_) {
        // No results are better than a runner that seems to have ended early.
        try {
          fs.unlinkSync(file);
        } catch (_) {}
        return;
      }
      write(failsFast && text.includes('"outcome":"failed"') ? text : text + 'end\n');
    },
  };
};

// wanted returns the files to which a runner is narrowed, or null.
exports.wanted = (runner) => {
  try {
    return Object.keys(JSON.parse(fs.readFileSync(path.join(folder, 'only.json'), 'utf8'))[runner] || {});
  } catch (_) {
    return null;
  }
};

// withoutFrames drops the lines of a stack that are not in the project's own code.
exports.withoutFrames = (text) => String(text).replace(/\n\s+at .*(node_modules|node:|<anonymous>\)$).*/gm, '');
