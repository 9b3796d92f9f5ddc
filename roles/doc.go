// Package roles is the state machine of an epic: who speaks next, what must be
// true before a task is done, and when a run ends. It is pure. It reads no disk,
// clock or environment, so both drivers share it and any recorded decision can be
// made again.
//
// [Next] takes a [State] and an [Event]. It first records what happened, and then
// works out from the new state alone what is due: turns for agents, and jobs for
// the program. Package loop saves the state, unlocks it, carries those out, and
// feeds each result back as another event. After a crash the pending jobs are
// still in the state, and simply run again.
//
// # Glossary
//
//	epic       a plan of tasks, with its folder of records
//	run        the work on an epic from a start until success or unbind; it may pause many times
//	driver     the live session or headless process that sends prompts and runs jobs
//	tracker    the Markdown file of tasks, which people and agents can edit
//	ledger     the run's own list of tasks, State.Tasks; during a run it outranks the tracker
//	terms      the checks, acceptance and limits that were frozen when the run opened
//	edit       a change to the terms in the tracker; it is pending until a person approves it
//	attempt    a task in hand, from its start until it lands or is shelved
//	try        an engineer's turn that changed something; the setting "attempts" limits these
//	phase      of an attempt, as in the table below; also the plan's word for a group of tasks
//	turn       one prompt to one role, and its reply
//	miss       a reply that could not be used, so that the turn is asked again
//	stall      a turn whose agent died, or a rework that changed nothing
//	brief      the techlead's instructions for an engineer
//	job        slow work that the program does itself, such as Check, Move, Land or Shelve
//	workspace  a work tree: the person's own (Main), or a temporary one (Scratch)
//	tree       git's id for the content of a workspace at one moment
//	check      a command whose exit status is proof; a receipt is one run of it on one tree
//	unsettled  of a task's file: it changed while the checks ran, so they prove nothing
//	finding    something suspect in a change; a blocking one must be fixed or waived
//	waiver     the techlead's reason for accepting despite one; a live session's needs a second opinion
//	proof      whether a test fails without a task's change, as experiments in a scratch tree show
//	land       commit a task, after which it is done
//	shelve     save a task's work, and take it out of the work tree
//	slot       room for one engineer; a live session has one
//	ending     why a run stopped, and the next step for the person
//
// # The phases of an attempt
//
//	Phase     Waits for        On                                     Goes to
//	Building  engineer's turn  a report                               Checking
//	Checking  Check job        the files moved meanwhile              Checking, up to three rounds
//	                           they keep moving, and no verdict yet   Judging, with the files named
//	                           new tests that fail, as they should    Building
//	                           no verdict yet, or an obstacle         Judging
//	                           an accept that still holds             Landing
//	Judging   techlead's turn  accept, and the evidence still holds   Landing
//	                           accept, and something has moved        Checking
//	                           rework, with a try left                Building
//	                           fail, ask, or rework with no try left  Shelving
//	Landing   Land job         the commit is on the branch            (the task is done)
//	                           a hook refused the commit              Judging
//	                           a second opinion refused a waiver      Building, or Shelving with no try left
//	                           the files moved                        Checking
//	Shelving  Shelve job       the work is saved and taken out        (the task is failed, held or open)
//
// A person's skip, retry or unbind sends an attempt to Shelving from any phase.
// Before the first engineer's turn, a Check job tries the task's own checks.
// Before any phase, a Move job may have to bring the work into a workspace. Only
// one attempt is in Main at a time, and only from there does it land.
package roles
