package results

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

func isVariable(entry, name string) bool {
	key, _, _ := strings.Cut(entry, "=")
	return key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name)
}

// getenv returns a variable's last value, which is the one that a child gets.
func getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if isVariable(entry, name) {
			_, value, _ := strings.Cut(entry, "=")
			return value
		}
	}
	return ""
}

// setenv returns a copy of env with a variable set, or without it if value is empty.
func setenv(env []string, name, value string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return isVariable(entry, name) })
	if value != "" {
		env = append(env, name+"="+value)
	}
	return env
}

// collectorOf returns the collector's folder that an entry of a search path is in, or "".
func collectorOf(entry string) string {
	if folder := filepath.Dir(entry); strings.HasPrefix(filepath.Base(folder), folderPrefix) {
		return folder
	}
	return ""
}

// withoutCollectors returns the environment as it was before any collector added to it.
func withoutCollectors(env []string) []string {
	const separator = string(os.PathListSeparator)
	for _, name := range []string{"PATH", "PYTHONPATH"} {
		if value := getenv(env, name); strings.Contains(value, folderPrefix) {
			entries := slices.DeleteFunc(strings.Split(value, separator), func(entry string) bool { return collectorOf(entry) != "" })
			env = setenv(env, name, strings.Join(entries, separator))
		}
	}
	if value := getenv(env, "NODE_OPTIONS"); strings.Contains(value, folderPrefix) {
		preload := regexp.MustCompile(` ?--require "[^"]*` + folderPrefix + `[^"]*"`)
		env = setenv(env, "NODE_OPTIONS", preload.ReplaceAllString(value, ""))
	}
	return env
}
