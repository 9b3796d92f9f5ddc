package loop

import "slices"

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
