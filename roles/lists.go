package roles

import (
	"fmt"
	"slices"
)

// An earlier State may share a slice with the one being made, so these helpers
// never write to their arguments.

func plus[T any](list []T, more ...T) []T { return append(slices.Clip(list), more...) }

// except returns the items that fail a test.
func except[T any](list []T, test func(T) bool) []T {
	var rest []T
	for _, item := range list {
		if !test(item) {
			rest = append(rest, item)
		}
	}
	return rest
}

// find returns the first item that passes a test, or nil.
func find[T any](list []*T, test func(*T) bool) *T {
	if i := slices.IndexFunc(list, test); i >= 0 {
		return list[i]
	}
	return nil
}

func count[T any](list []T, test func(T) bool) int { return len(list) - len(except(list, test)) }

func cloneEach[T any](list []*T) []*T {
	list = slices.Clone(list)
	for i, item := range list {
		list[i] = new(*item)
	}
	return list
}

// union adds to list the items that it lacks.
func union(list, more []string) []string {
	list = slices.Clip(list)
	if len(more) == 0 {
		return list
	}
	have := setOf(list)
	for _, item := range more {
		if !have[item] {
			have[item] = true
			list = append(list, item)
		}
	}
	return list
}

// without returns the items of list that are not in other.
func without(list, other []string) []string {
	if slices.Equal(list, other) {
		return nil
	}
	drop := setOf(other)
	return except(list, func(item string) bool { return drop[item] })
}

func setOf(list []string) map[string]bool {
	set := make(map[string]bool, len(list))
	for _, item := range list {
		set[item] = true
	}
	return set
}

// Count gives a number with its noun: "1 task", "2 tasks".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
