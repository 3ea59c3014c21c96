package main

import "github.com/spf13/cobra"

func logCommands(console) []*cobra.Command { return nil }
