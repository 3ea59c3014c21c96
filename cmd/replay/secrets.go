package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/term"

	"github.com/etcdreplay/etcd-replay/internal/plain"
)

// etcdctlVariables has the values of the ETCDCTL_ variables, by the name of their flag. The first call takes
// the secret ones out of the environment, which go and git would inherit.
var etcdctlVariables = sync.OnceValue(func() map[string]string {
	values := map[string]string{}
	for _, flag := range connectionFlags {
		values[flag.name] = os.Getenv("ETCDCTL_" + strings.ToUpper(strings.ReplaceAll(flag.name, "-", "_")))
	}
	for _, name := range []string{"ETCDCTL_USER", "ETCDCTL_PASSWORD", "ETCDCTL_AUTH_JWT_TOKEN"} {
		os.Unsetenv(name)
	}
	return values
})

// interrupted is closed by the first signal that ends the program.
var interrupted = make(chan struct{})

// askPassword has it typed, unseen.
func askPassword(user, endpoint string) (string, error) {
	state, err := term.GetState(syscall.Stdin)
	if err != nil {
		return "", errors.New("--user needs a password: set ETCDCTL_PASSWORD, or give --password")
	}
	fmt.Fprint(os.Stderr, plain.Text(fmt.Sprintf("Password of %s at %s: ", user, endpoint)))
	defer fmt.Fprintln(os.Stderr)
	typed := make(chan []byte, 1)
	go func() {
		password, _ := term.ReadPassword(syscall.Stdin) // None is refused like an empty one.
		typed <- password
	}()
	select {
	case password := <-typed:
		return string(password), nil
	case <-interrupted:
		return "", errors.Join(errors.New("no password was typed"), term.Restore(syscall.Stdin, state))
	}
}

// withoutSecrets returns a command line that has parsed, less its passwords, also those inside an --arm.
func withoutSecrets(args []string) (kept []string) {
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(args[i], "=")
		if name != "--password" && name != "--user" && name != "--arm" || !joined && i+1 == len(args) {
			kept = append(kept, args[i])
			continue
		}
		if !joined {
			i++
			value = args[i]
		}
		switch name {
		case "--password":
			continue
		case "--user":
			value, _, _ = strings.Cut(value, ":")
		case "--arm":
			value = armWithoutSecrets(value)
		}
		if joined {
			kept = append(kept, name+"="+value)
		} else {
			kept = append(kept, name, value)
		}
	}
	return kept
}

// mayHoldSecret errs on the side of yes, since it is also asked of text that does not parse.
func mayHoldSecret(arm string) bool {
	return strings.Contains(arm, "-user") || strings.Contains(arm, "-pas") || strings.Contains(arm, "-endpoint") && strings.ContainsAny(arm, "@?")
}

func armWithoutSecrets(arm string) string {
	if !mayHoldSecret(arm) {
		return arm
	}
	name, rest, _ := strings.Cut(arm, ":")
	words, _ := splitWords(rest)
	words = withoutSecrets(words)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\r\n\f'\"") {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
		}
	}
	return name + ": " + strings.Join(words, " ")
}
