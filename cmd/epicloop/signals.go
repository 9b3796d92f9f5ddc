package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// handleSignals returns a context that ends on SIGTERM, SIGHUP or a second
// Ctrl+C. The first Ctrl+C calls pause, and ends the context if that declines.
func handleSignals(pause func() bool) (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A closed pipe or terminal must not kill the run before it has paused.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		defer cancel()
		for paused := false; ; paused = true {
			select {
			case <-ctx.Done():
				return
			case sig := <-signals:
				if sig != os.Interrupt || paused || !pause() {
					return
				}
			}
		}
	}()
	return ctx, func() { signal.Stop(signals); cancel() }
}
