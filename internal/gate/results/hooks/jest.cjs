// Jest's flags for reports displace the project's own, or change its output. So
// this adds itself to the configuration that jest has read, as the processor of
// the results, and hands them on to the project's.
'use strict';
const Module = require('module');
const { pathToFileURL } = require('url');
const { begin, wanted, withoutFrames } = require('./report.cjs');

let report, ownProcessor;

module.exports = async (results) => {
  if (report) report.end(() => results.testResults.flatMap(testsOf));
  report = null;
  if (!ownProcessor) return results;
  let processor;
  try {
    processor = require(ownProcessor);
  } catch (error) {
    if (!/^ERR_REQUIRE_/.test(error.code)) throw error;
    processor = await import(pathToFileURL(ownProcessor).href);
  }
  return (processor.default || processor)(results);
};

function testsOf({ testFilePath: file, testResults, testExecError, failureMessage }) {
  const tests = testResults.map(({ ancestorTitles, title, status, failureMessages }) => ({
    file,
    name: [...ancestorTitles, title].join(' > '),
    outcome: status === 'passed' || status === 'failed' ? status : 'skipped',
    message: status === 'failed' ? withoutFrames(failureMessages.join('\n')) : '',
  }));
  if (testExecError) {
    const message = withoutFrames(testExecError.message || failureMessage);
    tests.push({ file, outcome: 'failed', message, unbuilt: tests.length === 0 });
  }
  return tests;
}

function adapt(read) {
  let { globalConfig, configs } = read;
  if (globalConfig.listTests || report) return read;
  ownProcessor = globalConfig.testResultsProcessor;
  globalConfig = { ...globalConfig, testResultsProcessor: __filename };
  const files = wanted('jest');
  if (files) {
    const others = `^(?!(?:${files.map((file) => file.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|')})$)`;
    configs = configs.map((config) => Object.freeze({ ...config, testPathIgnorePatterns: [...config.testPathIgnorePatterns, others] }));
    Object.assign(globalConfig, { passWithNoTests: true, bail: 0, collectCoverage: false });
  }
  return { ...read, configs, globalConfig: Object.freeze(globalConfig) };
}

module.exports.hook = () => {
  if (process.argv.some((arg) => /^--(showConfig|show-config|clearCache|clear-cache)/.test(arg))) return;
  const load = Module._load;
  Module._load = function (request) {
    const loaded = load.apply(this, arguments);
    if (request !== 'jest-config' || typeof loaded.readConfigs !== 'function') return loaded;
    const readConfigs = async (...args) => {
      const read = await loaded.readConfigs(...args);
      try {
        const adapted = adapt(read);
        if (adapted !== read) report = begin('jest');
        return adapted;
      } catch (_) {
        return read;
      }
    };
    // Before version 26, jest does not wait for its configuration.
    return loaded.readConfigs.constructor.name === 'AsyncFunction' ? { __esModule: true, ...loaded, readConfigs } : loaded;
  };
};
