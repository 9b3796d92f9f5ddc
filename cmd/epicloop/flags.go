package main

import (
	"errors"

	"github.com/spf13/pflag"

	"epicloop/epicstate"
	"epicloop/internal/host"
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
	flags.Func("host", "only this `host`, "+host.Listed(" or ")+"; "+otherwise, func(name string) error {
		if !host.Known(roles.Host(name)) {
			return errors.New("use " + host.Listed(" or "))
		}
		*hosts = append(*hosts, roles.Host(name))
		return nil
	})
	return hosts
}

// startFlags declares the flags that bind and run share.
func startFlags(flags *pflag.FlagSet) *epicstate.Request {
	request := &epicstate.Request{}
	flags.StringArrayVar(&request.Options.Verify, "verify", nil, "the epic's check for this run: a `command`, or none")
	flags.BoolVar(&request.Options.AllowRed, "allow-red", false, "start though the epic's check fails already")
	flags.BoolVar(&request.Takeover, "takeover", false, "take the epic from the session or run that drives it")
	return request
}

const autoMergeHelp = "squash-merge the pull request if the epic succeeded, at the commit that was checked"
