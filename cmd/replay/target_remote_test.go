package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

// remoteArms describes the arms of a command line. Nothing is dialled.
func remoteArms(t *testing.T, args []string) string {
	t.Helper()
	var f armFlags
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	f.register(flags)
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	arms, err := f.arms()
	if err != nil {
		return err.Error()
	}
	var each []string
	for _, arm := range arms {
		text := arm.Name + " " + arm.Dir
		if r := arm.Remote; r != nil {
			text += fmt.Sprintf("%v %s %s=%s %t", r.Endpoints, r.CACert, r.User, r.Password, r.AllowInUse)
		}
		each = append(each, text)
	}
	return strings.Join(each, "; ")
}

func TestArmsWithEndpoints(t *testing.T) {
	for line, want := range map[string]string{
		"--dir|d|--cacert|ca|--arm|prod: --endpoints https://localhost:1,localhost:2 --allow-in-use":           "base d; prod [https://localhost:1 localhost:2] ca = true",
		"--endpoints|localhost:1|--user|u:p:q|--arm|here: --dir d":                                             "base [localhost:1]  u=p:q false; here d",
		"--user|a:b|--password|p|--arm|x: --endpoints localhost:1|--arm|y: --endpoints localhost:2 --user c:d": "x [localhost:1]  a:b=p false; y [localhost:2]  c=d false",
		"--allow-in-use|--arm|x:|--arm|y: --dir d":                                                             "--allow-in-use needs --endpoints",
		"--arm|x: --endpoints localhost:1|--arm|y: --cacert ca":                                                "--arm number 2: --cacert needs --endpoints",
	} {
		if got := remoteArms(t, strings.Split(line, "|")); !strings.HasPrefix(got, want) {
			t.Errorf("%s gave\n%s, want\n%s", line, got, want)
		}
	}
}

func TestAStoredCommandLacksOnlyItsPasswords(t *testing.T) {
	given := []string{"--password", "secret", "--user=u:secret", "--password=secret", "--arm", `x: --cacert "it's here" --user u:secret --password 'secret two'`, "--arm=y:  --dir d"}
	want := []string{"--user=u", "--arm", `x: --cacert 'it'"'"'s here' --user u`, "--arm=y:  --dir d"}
	kept := withoutSecrets(given)
	if fmt.Sprintf("%q", kept) != fmt.Sprintf("%q", want) {
		t.Fatalf("%q", kept)
	}
	if words, err := splitWords(kept[2]); err != nil || words[2] != "it's here" {
		t.Errorf("the arm reads as %q, %v", words, err)
	}
}
