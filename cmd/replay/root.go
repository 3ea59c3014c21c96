package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/etcdreplay/etcd-replay/internal/buildinfo"
	"github.com/etcdreplay/etcd-replay/internal/plain"
)

// console is where a command talks: results go to out, progress and warnings to err.
type console struct {
	in       io.Reader
	out, err io.Writer
	command  *commandLine
}

// notef prints a line of progress or a warning. Any of it may be text from a log, which must not
// start a line of its own.
func (c console) notef(format string, args ...any) {
	fmt.Fprintln(c.err, plain.Text(fmt.Sprintf(format, args...)))
}

// complain prints an error, with a line for each of those that errors.Join has joined.
func (c console) complain(err error) {
	fmt.Fprintln(c.err, "replay:", errorLines(err))
}

func errorLines(err error) string {
	var parts []error
	switch wrapper := err.(type) { //nolint:errorlint // each level is taken apart in turn
	case exitError:
		parts = []error{wrapper.error}
	case interface{ Unwrap() error }:
		parts = []error{wrapper.Unwrap()}
	case interface{ Unwrap() []error }:
		parts = wrapper.Unwrap()
	}
	var raw, safe []string
	for _, part := range parts {
		if part != nil {
			raw, safe = append(raw, part.Error()), append(safe, errorLines(part))
		}
	}
	before, after, found := strings.Cut(err.Error(), strings.Join(raw, "\n"))
	if !found {
		return plain.Text(before)
	}
	return plain.Text(before) + strings.Join(safe, "\n") + plain.Text(after)
}

// needs refuses a command without arguments, and says what they are.
func needs(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("name " + what)
		}
		return nil
	}
}

// execute runs one command line and returns its exit code.
func execute(ctx context.Context, args []string, con console) int {
	etcdctlVariables()
	var err error
	if con.command, err = resolveCommand(args, con); err != nil {
		con.complain(err)
		return exitCouldNotRun
	}
	root := &cobra.Command{
		Use:   "replay",
		Short: "Would this Kubernetes start-up survive on this disk, with this etcd?",
		Long: `replay reads the log of a real Kubernetes start-up, rebuilds its load, replays it on a
real etcd and shows the result beside what production logged.

Wherever SCENARIO stands, a built-in name, a scenario file or a raw log works.

Exit codes: 0 done, 1 could not run, 2 wrong usage, 3 failed the gate, 4 the gate could not judge.`,
		Example: `  replay check --dir /mnt/disk                is that disk enough?
  replay show etcd.log                        what a log says, before any replay
  replay run etcd.log --stalls logged         make its incident happen again
  replay compare --dir /mnt/a --dir /mnt/b    which disk is better?`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetArgs(con.command.Args)
	root.SetIn(con.in)
	root.SetOut(con.out)
	root.SetErr(con.err)
	root.AddCommand(logCommands(con)...)
	root.AddCommand(compareCommands(con)...)
	root.AddCommand(newCheckCommand(con), newRunCommand(con), newHeadroomCommand(con), newReportCommand(con), newCleanCommand(con), newVersionCommand(con))
	for _, cmd := range root.Commands() {
		refuseRemote(cmd)
	}
	root.Version = buildinfo.Version()
	root.SetVersionTemplate(versions())

	// Whatever fails before a command begins is wrong usage.
	began := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		began = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if cmd == root {
		// cobra sets its suggestions for an unknown command on lines of their own.
		err = errors.New(strings.Join(strings.Fields(err.Error()), " "))
	}
	con.complain(err)
	code := exitCouldNotRun
	if exit, ok := errors.AsType[exitError](err); ok {
		code = exit.code
	} else if !began {
		code = exitUsage
	}
	if code == exitUsage {
		con.notef("See '%s --help'.", cmd.CommandPath())
	}
	return code
}
