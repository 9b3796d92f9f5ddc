package main

import (
	"encoding/json"
	"fmt"
	"io"

	"epicloop/internal/report/display"
	"epicloop/internal/report/terminal"
)

// A console is where a command reads and writes.
type console struct {
	in       io.Reader
	out, err io.Writer
}

func printJSON[T any](c *console, value T) error {
	enc := json.NewEncoder(c.out)
	enc.SetEscapeHTML(false)
	return enc.Encode(value)
}

// show prints a value as JSON, or else as draw has it.
func show[T any](c *console, asJSON bool, value T, draw func(*terminal.Screen)) error {
	if asJSON {
		return printJSON(c, value)
	}
	screen := terminal.For(c.out)
	draw(screen)
	return screen.Flush(c.out)
}

func printNotices(c *console, notices []string) {
	for _, notice := range notices {
		fmt.Fprintln(c.out, display.Clean(notice))
	}
}
