package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/etcdreplay/etcd-replay/scenarios"
)

func newExtractCommand(con console) *cobra.Command {
	var logs logFlags
	var output string
	var force bool
	cmd := &cobra.Command{
		Use:   "extract LOG... -o FILE",
		Short: "Make a scenario file of a log",
		Long: `Make a small scenario file of a log, fit to attach to a bug report: it holds no values,
tokens or real IP addresses.

LOG is a log of etcd or kube-apiserver, a folder or archive of them, or - for standard input.
The two programs' logs of one start-up are merged.`,
		Example: `  replay extract etcd.log -o incident.json
  replay extract etcd.log apiserver.log --anonymize -o incident.json`,
		Args: needs("a log"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkScenarioOutput(output, append([]string{logs.options.Store}, args...), force); err != nil {
				return err
			}
			defer collectOften()()
			reading, err := logs.read(cmd.Context(), con, args)
			if err != nil {
				return err
			}
			if output == "-" {
				return scenarios.Write(con.out, reading.Scenario)
			}
			if err := saveScenario(output, reading.Scenario, force); err != nil {
				return fmt.Errorf("cannot write %s: %w", output, err)
			}
			con.notef("Wrote %s. Logged requests: %d; stalls: %d.", output, len(reading.Scenario.Requests), len(reading.Scenario.Stalls))
			if logs := reading.Scenario.Cluster.Logs(); logs > 1 {
				con.notef("It keeps what all %d members logged, for a replay with --members logged.", logs)
			}
			return nil
		},
	}
	logs.register(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the scenario to `FILE`, or with - to standard output")
	cmd.Flags().BoolVar(&force, "force", false, "replace FILE if it exists")
	cmd.Flags().BoolVar(&logs.options.Anonymize, "anonymize", false, "also replace the names of objects, namespaces and hosts")
	cobra.CheckErr(cmd.MarkFlagRequired("output"))
	return cmd
}

// checkScenarioOutput refuses before a long log is read rather than after.
func checkScenarioOutput(output string, inputs []string, force bool) error {
	existing, err := os.Stat(output)
	switch {
	case output == "-" || errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case existing.IsDir():
		return fmt.Errorf("%s is a folder; -o takes the name of a file", output)
	case !existing.Mode().IsRegular():
		return nil // such as /dev/stdout
	}
	for _, input := range inputs {
		if info, err := os.Stat(input); err == nil && os.SameFile(info, existing) {
			return fmt.Errorf("%s is also the input; name another file", output)
		}
	}
	if !force {
		return fmt.Errorf("%s exists; name another file, or add --force", output)
	}
	return nil
}

// saveScenario leaves neither half a new file nor half an old one if the writing fails.
func saveScenario(path string, s *scenarios.Scenario, replace bool) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		device, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return errors.Unwrap(err)
		}
		return errors.Join(scenarios.Write(device, s), device.Close())
	} else if err == nil && !replace {
		return fs.ErrExist
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err)
	}
	if err = scenarios.Write(file, s); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	return errors.Join(cmp.Or(errors.Unwrap(err), err), file.Cleanup())
}
