package main

import (
	"errors"
	"slices"

	"github.com/spf13/pflag"

	"epicloop/roles"
)

func jsonFlag(flags *pflag.FlagSet) *bool {
	return flags.Bool("json", false, "print JSON")
}

func slugFlag(flags *pflag.FlagSet) *string {
	return flags.String("slug", "", "the epic's `name`; optional when there is one epic, or one bound to this session")
}

// hostsFlag declares a --host that narrows a command to the hosts named.
func hostsFlag(flags *pflag.FlagSet, otherwise string) *[]roles.Host {
	hosts := new([]roles.Host)
	flags.Func("host", "only this `host`, claude or codex; "+otherwise, func(name string) error {
		host := roles.Host(name)
		if !slices.Contains(roles.Hosts(), host) {
			return errors.New("use claude or codex")
		}
		*hosts = append(*hosts, host)
		return nil
	})
	return hosts
}
