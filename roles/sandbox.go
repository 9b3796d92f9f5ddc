package roles

// AwaitsUnsandboxed reports whether no check, setup command or git hook may run, for
// it would have more rights than the agent whose code it runs.
func (s *State) AwaitsUnsandboxed() bool { return s.Confined && !s.Terms.Options.Unsandboxed }

// heedSandbox has a run wait for a person once an agent is seen in a sandbox that no
// check can be run in. That is never forgotten, since an agent may reach the
// settings that turn its sandbox off. The run also waits if the program that confines
// checks is missing, but that is not remembered, because it may yet be installed.
func (m *machine) heedSandbox() {
	m.Confined = m.Confined || m.Open && m.event.Confined
	switch {
	case !m.Live():
	case m.AwaitsUnsandboxed():
		m.end(Waiting, Ending{
			Cause:    SandboxOn,
			Reason:   "the agent's sandbox is on, and checks, setup commands and git hooks cannot be run inside it",
			NextStep: "to let them run the agent's code with your rights: epicloop approve --unsandboxed",
		})
	case m.event.NoSandbox && m.event.Driven && !m.Terms.Options.Unsandboxed:
		m.end(Waiting, Ending{
			Cause:    SandboxOn,
			Reason:   "the session may be sandboxed, and codex was not found to run the checks likewise",
			NextStep: "put codex on the session's PATH and type continue there. Or, to let checks run the agent's code with your rights: epicloop approve --unsandboxed",
		})
	}
}

// liftSandbox is a person's word on the sandbox only, and not on what a model may
// have done to the terms.
func (m *machine) liftSandbox() {
	m.Terms.Options.Unsandboxed = true
	m.log("Sandbox lifted", "A person allowed checks and commit hooks to run outside the sandbox.")
	m.reopen()
}
