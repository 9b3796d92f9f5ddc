package epicstate

// FeatureBranch names the branch that the epic gets when it needs one of its own.
func (e Epic) FeatureBranch() string { return "feature/" + e.Slug }
