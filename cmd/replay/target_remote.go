package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/etcdreplay/etcd-replay/replay"
)

// connectionFlags are those of etcdctl's that replay takes, each also as an ETCDCTL_ variable.
var connectionFlags = []struct {
	name, usage string
	isSwitch    bool
}{
	{"cacert", "verify the members' certificates with the CA in `FILE`", false},
	{"cert", "the client certificate's `FILE`", false},
	{"key", "the `FILE` with that certificate's key", false},
	{"user", "log in as `NAME[:PASSWORD]`", false},
	{"password", "the user's `PASSWORD`; ETCDCTL_PASSWORD keeps it out of the process list", false},
	{"dial-timeout", "how long a member may take to answer at first, as a `DURATION` (default 5s)", false},
	{"insecure-skip-tls-verify", "accept any certificate of the members", true},
	{"insecure-transport", "with =false, HOST:PORT means https even without certificates", true},
}

// remoteFlags say which running cluster to use. Their values are read late, since pflag would quote a wrong one, secrets and all.
type remoteFlags struct {
	endpoints []string
	// given has the other flags, by name.
	given map[string]string
}

func (f *remoteFlags) keep(name string) func(string) error {
	return func(value string) error {
		f.given[name] = value
		return nil
	}
}

// register adds the flags of a command that runs plans, which names etcdctl's in one line.
func (f *remoteFlags) register(flags *pflag.FlagSet) {
	f.registerConnection(flags, "run on a cluster that already runs, at `URL,...`, under a prefix of its own; with etcdctl's --cacert, --cert, --key, --user, --password and ETCDCTL_* for those")
	flags.BoolFunc("allow-in-use", "with --endpoints, accept a cluster that holds other keys", f.keep("allow-in-use"))
	for _, flag := range connectionFlags {
		flags.Lookup(flag.name).Hidden = true
	}
}

func (f *remoteFlags) registerConnection(flags *pflag.FlagSet, about string) {
	f.given = map[string]string{}
	flags.Func("endpoints", about, func(value string) error {
		f.endpoints = append(f.endpoints, strings.Split(value, ",")...)
		return nil
	})
	for _, flag := range connectionFlags {
		if flag.isSwitch {
			flags.BoolFunc(flag.name, flag.usage, f.keep(flag.name))
		} else {
			flags.Func(flag.name, flag.usage, f.keep(flag.name))
		}
	}
}

// unused is the error for flags that were given without a cluster.
func (f *remoteFlags) unused() error {
	for name := range f.given {
		return exitf(exitUsage, "--%s needs --endpoints; the address is never taken from ETCDCTL_ENDPOINTS", name)
	}
	return nil
}

// value is a flag's, or else its variable's.
func (f *remoteFlags) value(name string) string {
	if value, given := f.given[name]; given {
		return value
	}
	return etcdctlVariables()[name]
}

// cluster is nil without --endpoints.
func (f *remoteFlags) cluster() (*replay.Remote, error) {
	if f.endpoints == nil {
		return nil, nil
	}
	remote := &replay.Remote{Endpoints: f.endpoints, CACert: f.value("cacert"), Cert: f.value("cert"), Key: f.value("key"), Program: os.Args[0]}
	var err, wrong error
	if remote.DialTimeout, err = time.ParseDuration(cmp.Or(f.value("dial-timeout"), "0s")); err != nil {
		wrong = errors.New("--dial-timeout is a duration with its unit, for example 10s")
	}
	on := func(name string, byDefault bool) bool {
		value, err := strconv.ParseBool(cmp.Or(f.value(name), strconv.FormatBool(byDefault)))
		if err != nil {
			wrong = fmt.Errorf("--%s is true or false", name)
		}
		return value
	}
	remote.AllowInUse, remote.InsecureSkipTLSVerify, remote.SecureTransport = on("allow-in-use", false), on("insecure-skip-tls-verify", false), !on("insecure-transport", true)
	if slices.ContainsFunc(f.endpoints, func(endpoint string) bool { return strings.ContainsAny(endpoint, "@?") }) {
		wrong = errors.New("an endpoint is only a scheme, a host and a port: give --user, and set ETCDCTL_PASSWORD")
	}
	if wrong == nil {
		remote.User, remote.Password, wrong = f.login()
	}
	if wrong != nil {
		return nil, exitError{exitUsage, wrong}
	}
	return remote, nil
}

// login reads the user as etcdctl does: beside a password it is all name, and else it is cut at its first colon.
func (f *remoteFlags) login() (user, password string, err error) {
	user, password = f.value("user"), f.value("password")
	_, userIsFlag := f.given["user"]
	_, passwordIsFlag := f.given["password"]
	if name, own, found := strings.Cut(user, ":"); found && (password == "" || userIsFlag && !passwordIsFlag) {
		user, password = name, own
	}
	switch {
	case user == "" && passwordIsFlag:
		return "", "", errors.New("--password needs --user")
	case user == "":
		return "", "", nil
	case password == "":
		password, err = askPassword(user, f.endpoints[0])
	}
	return user, password, err
}

// whyNotRemote has the commands that take target flags but need an etcd of their own.
var whyNotRemote = map[string]string{
	"check":    "it times a disk's syncs, and puts a competing writer on it",
	"headroom": "it stalls and slows the disk until something breaks",
	"nightly":  "it starts the etcd builds that it compares",
	"bisect":   "it builds and starts each commit's etcd",
}

// refuseRemote takes --endpoints out of such a command's help, and has it say why.
func refuseRemote(cmd *cobra.Command) {
	why, run := whyNotRemote[cmd.Name()], cmd.RunE
	if why == "" {
		return
	}
	cmd.Flags().Lookup("endpoints").Hidden, cmd.Flags().Lookup("allow-in-use").Hidden = true, true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("endpoints") {
			return exitf(exitUsage, "%s cannot take --endpoints, since %s; 'replay run' and 'replay compare' can", cmd.Name(), why)
		}
		return run(cmd, args)
	}
}
