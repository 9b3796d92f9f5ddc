package loop

import (
	"slices"

	"epicloop/internal/git"
)

func only[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !keep(item) })
}

func texts[T any](items []T, show func(T) string) []string {
	var lines []string
	for _, item := range items {
		lines = append(lines, show(item))
	}
	return lines
}

func pathSet(changes []git.Change) map[string]bool {
	set := make(map[string]bool, len(changes))
	for _, change := range changes {
		set[change.Path] = true
	}
	return set
}

func withoutKeys[V any](m map[string]V, keys map[string]bool) map[string]V {
	rest := map[string]V{}
	for key, value := range m {
		if !keys[key] {
			rest[key] = value
		}
	}
	return rest
}
