package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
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

// repeat calls tick about once a second until the user ends it. A slow tick is
// called less often, so that watching a huge epic leaves the processor to its checks.
func repeat(once bool, tick func(context.Context) error) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	for {
		began := time.Now()
		if err := tick(ctx); err != nil || once {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(min(max(time.Second, 5*time.Since(began)), 10*time.Second)):
		}
	}
}
