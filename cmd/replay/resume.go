package main

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/etcdreplay/etcd-replay/internal/plain"
	"github.com/etcdreplay/etcd-replay/scenarios"
)

const (
	commandFile   = "command.json"
	commandFormat = 1
)

// commandLine is how a long measurement was asked for: the content of command.json.
type commandLine struct {
	Format int `json:"format"`
	// Dir is the current folder, to which the paths in Args are relative.
	Dir  string   `json:"dir"`
	Args []string `json:"args"`
	// Seal shows that this user gave the command. Args name programs to run and folders to write
	// in, and results get sent around.
	Seal []byte `json:"seal,omitempty"`
	// stored means that Args were read from a folder, which then also has their scenarios.
	stored bool
}

// resolveCommand returns the command line to run. For "--resume DIR" with no settings beside it,
// that is the one stored in DIR, and the current folder becomes the one in which it was given.
func resolveCommand(args []string, con console) (*commandLine, error) {
	given := &commandLine{Format: commandFormat, Args: args}
	if len(args) == 0 || !slices.Contains([]string{"compare", "nightly", "headroom"}, args[0]) {
		return given, nil
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	resume, gate := flags.String("resume", "", ""), flags.Bool("gate", false, "")
	if alone := flags.Parse(args[1:]) == nil && flags.NArg() == 0 && *resume != ""; !alone {
		return given, nil
	}
	dir, err := filepath.Abs(*resume)
	if err != nil {
		return nil, err
	}
	c, err := openCommand(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot resume %s: %w", *resume, err)
	}
	con.notef("Resuming %s", c)
	added := []string{"--resume", dir}
	if *gate {
		added = append(added, "--gate")
	}
	c.Args, c.stored = slices.Insert(c.Args, 1, added...), true
	return c, os.Chdir(c.Dir)
}

func openCommand(dir string) (*commandLine, error) {
	text, err := os.ReadFile(filepath.Join(dir, commandFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("it has no %s, as the folder of a compare, nightly or headroom of this replay has", commandFile)
	}
	var c commandLine
	if err == nil {
		err = json.Unmarshal(text, &c)
	}
	switch {
	case c.Format > commandFormat:
		return nil, fmt.Errorf("%s has format %d, and this replay reads up to %d: use a newer replay", commandFile, c.Format, commandFormat)
	case err != nil:
		return nil, err
	case len(c.Seal) == 0 || !hmac.Equal(c.Seal, c.seal()):
		return nil, errors.Join(errors.New("nothing shows that you began it here, so its command is not run unasked. It says that it was begun as"),
			fmt.Errorf("    %s", &c), errors.New("to run that, give that command with --resume added"))
	}
	return &c, nil
}

func (c *commandLine) String() string {
	return fmt.Sprintf("replay %s (in %s)", plain.Command(c.Args), plain.Text(c.Dir))
}

// seal signs the command with a key that only this user can read. It is nil where there is no
// place for a key: resuming then takes the whole command.
func (c *commandLine) seal() []byte {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil
	}
	path := filepath.Join(cache, "etcd-replay", "resume.key")
	_ = os.MkdirAll(filepath.Dir(path), 0o755)
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_, _ = file.WriteString(rand.Text())
		file.Close()
	}
	key, _ := os.ReadFile(path)
	if len(key) == 0 {
		return nil
	}
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%q %q", c.Dir, c.Args)
	return mac.Sum(nil)
}

// resumableFlags say where the results of a long measurement go, or which one to finish.
type resumableFlags struct {
	outFlags
	resume string
	loaded []*scenarios.Scenario
}

func (f *resumableFlags) register(flags *pflag.FlagSet) {
	f.outFlags.register(flags)
	flags.StringVar(&f.resume, "resume", "", "finish what was interrupted or killed in `DIR`, with the settings stored there")
}

func scenarioCopy(dir string, index int) string {
	return filepath.Join(dir, fmt.Sprintf("scenario-%d.json", index+1))
}

// scenario returns the command's next scenario. A stored command gets the copy beside it, since a
// log may have grown or gone since.
func (f *resumableFlags) scenario(con console, load func() (*scenarios.Scenario, error)) (s *scenarios.Scenario, err error) {
	if con.command.stored {
		s, err = scenarios.Load(scenarioCopy(f.resume, len(f.loaded)))
	} else {
		s, err = load()
	}
	f.loaded = append(f.loaded, s)
	return s, err
}

// create makes the result folder and stores the command in it, or names the folder to resume.
// release undoes that if nothing else was stored.
func (f *resumableFlags) create(con console) (dir string, release func(), err error) {
	if f.resume != "" {
		return f.resume, func() {}, nil
	}
	dir, releaseDir, err := f.outFlags.create()
	if err != nil {
		return "", nil, err
	}
	var written []string
	write := func(path string, content func(io.Writer) error) error {
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		written = append(written, path)
		return errors.Join(content(file), file.Sync(), file.Close())
	}
	release = func() {
		if entries, _ := os.ReadDir(dir); len(entries) == len(written)+1 {
			for _, path := range written {
				os.Remove(path)
			}
			releaseDir()
		}
	}
	c := con.command
	c.Args = withoutSecrets(c.Args)
	c.Dir, err = os.Getwd()
	c.Seal = c.seal()
	for i, s := range f.loaded {
		err = errors.Join(err, write(scenarioCopy(dir, i), func(w io.Writer) error { return scenarios.Write(w, s) }))
	}
	if err = errors.Join(err, write(filepath.Join(dir, commandFile), func(w io.Writer) error { return json.NewEncoder(w).Encode(c) })); err != nil {
		release()
	}
	return dir, release, err
}
