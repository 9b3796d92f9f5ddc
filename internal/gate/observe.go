package gate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"epicloop/internal/gate/experiment"
	"epicloop/internal/gate/results"
	"epicloop/internal/proc"
	"epicloop/roles"
)

// Observe runs one command, narrowed to a selection, and returns its receipt with
// the results for each test. A full disk costs those results, not the check.
func (c Checker) Observe(ctx context.Context, check roles.Check, only results.Selection) (seen experiment.Observation, err error) {
	env := slices.Concat(os.Environ(), c.Env, []string{proc.WorkerVariable + "=1"})
	var collector *results.Collector
	// A command with no source is setup, which may record the paths that it finds.
	if check.Source != "" {
		if collector, _ = results.Collect(c.Dir, c.Reports, only); collector != nil {
			defer collector.Close()
			env = collector.Env(env)
		}
	}
	if seen.Receipt, err = c.run(ctx, check, env); err != nil {
		return seen, fmt.Errorf("run the check %q: %w", check.Command, err)
	}
	if collector != nil {
		seen.Run = collector.Run()
	}
	if file := strings.TrimSuffix(seen.Receipt.Log, ".log") + ".json"; seen.Run.Known() && seen.Run.Save(Under(c.Dir, file)) == nil {
		seen.Receipt.Tests = seen.Run.Summary(file, results.Run{})
	}
	return seen, nil
}

// Observed returns a receipt of the work tree at root with its stored results. It
// fails if those are gone, and the check must then be run again.
func Observed(root string, receipt roles.Receipt) (seen experiment.Observation, err error) {
	if seen.Receipt = receipt; receipt.Tests.File != "" {
		seen.Run, err = results.Load(Under(root, receipt.Tests.File))
	}
	return seen, err
}

// Under returns the path of a receipt's file, which may be relative to a root.
func Under(root, file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(root, file)
}
