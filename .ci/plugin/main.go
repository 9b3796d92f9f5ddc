// Plugin writes the files that make a release archive a plugin.
//
//	go run ./.ci/plugin VERSION GOOS DIR
package main

import (
	"log"
	"os"
	"path/filepath"

	"epicloop/epicstate"
	"epicloop/hook"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: plugin VERSION GOOS DIR")
	}
	for name, content := range hook.PluginFiles(os.Args[1], os.Args[2]) {
		if err := epicstate.WriteFile(filepath.Join(os.Args[3], name), content); err != nil {
			log.Fatal(err)
		}
	}
}
