package scenarios

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/etcdreplay/etcd-replay/scenarios/evidence"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/episodes"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/extract"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/logfile"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/pool"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/rebuild"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/redact"
	"github.com/etcdreplay/etcd-replay/scenarios/internal/scenfile"
)

// Load returns the scenario of a built-in name, a scenario file or a log.
func Load(nameOrPath string) (*Scenario, error) {
	reading, err := Read(context.Background(), []string{nameOrPath}, ReadOptions{})
	if err != nil {
		return nil, err
	}
	return reading.Scenario, nil
}

// Write writes s as a scenario file.
func Write(w io.Writer, s *Scenario) error { return scenfile.Write(w, s) }

// ReadOptions choose what to take of a log. The zero value takes, whole, the start of the
// member that has the most slow requests.
type ReadOptions struct {
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Member is a pod, a host or an etcd's --name. Start counts its starts from 1.
	Member string
	Start  int
	// From and To are times on the scenario's clock, such as "90s", or RFC 3339 dates.
	From, To string
	// Kubernetes is a version, such as "1.34", to take instead of what the log suggests.
	Kubernetes string
	// Store is the path of a /metrics page or an etcd snapshot that says what was in the store.
	Store string
	// Nodes, if it is not 0, resizes the scenario as [Resize] does.
	Nodes int
	// Anonymize replaces the names of objects, namespaces and hosts.
	Anonymize bool
	// Episode takes only that episode, with a lead-in. They count from 1, which is the worst.
	Episode int
	// Incident takes the worst episode if the log is too long to replay whole, and warns of that.
	Incident bool
	// Cluster makes the scenario that of all members whose logs there are, for a replay on several.
	// Each logged request and stall then names its member, and the first one leads at time 0.
	Cluster bool
}

// Validate reports an option that is wrong whatever the log holds.
func (o ReadOptions) Validate() error {
	if o.Start < 0 {
		return fmt.Errorf("--start %d is no start; they count from 1", o.Start)
	}
	if o.Episode < 0 {
		return fmt.Errorf("--episode %d is no episode; they count from 1", o.Episode)
	}
	if o.Episode > 0 && o.From+o.To != "" {
		return errors.New("--episode chooses a time, and so do --from and --to; give one or the other")
	}
	if err := checkNodes(cmp.Or(o.Nodes, 1)); err != nil {
		return err
	}
	if o.Kubernetes != "" && !kubernetesVersion.MatchString(o.Kubernetes) {
		return fmt.Errorf("--kubernetes %q is not a version such as 1.34", o.Kubernetes)
	}
	_, err := extract.ParseWindow(o.From, o.To)
	return err
}

var kubernetesVersion = regexp.MustCompile(`^v?1\.\d{1,3}(\.\d+\S*)?$`)

// Reading is a scenario, with what else its logs held.
type Reading struct {
	Scenario *Scenario
	// Warnings say what was chosen, left out or not understood. They may hold text from a log.
	Warnings []string

	// log and part are nil for a scenario file.
	log  *extract.Log
	part *extract.Part

	options ReadOptions
	// episodes are all that were found, also if the scenario was cut down to the one numbered taken.
	episodes []evidence.Episode
	taken    int
}

// Read reads one built-in scenario, one scenario file, or any number of logs and folders of logs.
// A built-in name wins over a file of that name, which "./NAME" reaches.
func Read(ctx context.Context, paths []string, opts ReadOptions) (*Reading, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	window, _ := extract.ParseWindow(opts.From, opts.To)
	r := &Reading{options: opts}
	logs := &extract.Reader{Window: window}
	visit := func(f logfile.File) (err error) {
		switch head, _ := f.Text.Peek(4096); {
		case !scenfile.Is(head):
			return logs.Read(f)
		case !f.Named:
			return nil // as any other file of a folder that is no log
		case len(paths) > 1:
			return errors.New("it is a scenario file, and only logs can be merged")
		}
		r.Scenario, err = scenfile.Read(f.Text)
		return err
	}
	walker := &logfile.Walker{Stdin: opts.Stdin, Visit: visit, Warn: func(w string) { r.Warnings = append(r.Warnings, w) }}
	for _, path := range paths {
		if err := walk(ctx, walker, path); err != nil {
			return nil, err
		}
	}

	var err error
	if r.Scenario == nil {
		err = r.fromLogs(logs, opts)
	} else if opts.Member != "" || opts.Start > 1 || window.From.Date != 0 || window.To.Date != 0 {
		err = fmt.Errorf("%s is a scenario, which has one member, one start and no dates to choose from", paths[0])
	} else if r.Scenario.Declared != nil && (window.From.Set || window.To.Set || opts.Anonymize) {
		err = fmt.Errorf("%s has declared load, which --from, --to and --anonymize do not change; edit the file", paths[0])
	} else {
		if len(r.Scenario.Episodes) == 0 {
			r.Scenario.Episodes = episodes.Undiagnosed(r.Scenario)
		}
		window.Cut(r.Scenario, 0)
	}
	if err != nil {
		return nil, err
	}
	r.choosePart()
	if err := r.addStore(ctx); err != nil {
		return nil, err
	}
	r.addPeers()
	r.finish(paths[0], opts)
	if opts.Cluster {
		pool.Members(r.Scenario)
	}
	if err := r.takeEpisode(); err != nil {
		return nil, err
	}
	if opts.Cluster {
		pool.LeaderFirst(r.Scenario)
	}
	if warning := rebuild.Outdated(r.Scenario); warning != "" {
		r.Warnings = append(r.Warnings, warning)
	}
	if r.log != nil {
		r.Warnings = append(r.Warnings, r.log.Warnings(r.part, r.free() && r.taken == 0 && !r.wholeLog())...)
	}
	return r, nil
}

func walk(ctx context.Context, walker *logfile.Walker, path string) error {
	if slices.Contains(Builtin(), path) {
		text, err := builtin.ReadFile("builtin/" + path + ".json")
		if err == nil {
			err = walker.Visit(logfile.File{Name: path, Named: true, Text: bufio.NewReader(bytes.NewReader(text))})
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && path != logfile.Stdin && !strings.ContainsAny(path, "/.") {
		return fmt.Errorf("%s: no such file, and no built-in scenario; those are %s", path, strings.Join(Builtin(), ", "))
	}
	return walker.Walk(ctx, path)
}

func (r *Reading) fromLogs(logs *extract.Reader, opts ReadOptions) (err error) {
	if r.log, err = logs.Finish(); err != nil {
		for _, warning := range r.Warnings[:min(len(r.Warnings), 5)] {
			err = errors.Join(err, errors.New(warning))
		}
		return err
	}
	if r.part, err = r.log.Choose(opts.Member, opts.Start); err != nil {
		return err
	}
	r.Scenario = r.part.Scenario
	return nil
}

// addPeers keeps what the other members logged, unless one member was asked for.
func (r *Reading) addPeers() {
	if r.log == nil || r.options.Member != "" && !r.options.Cluster {
		return
	}
	if c := r.log.Cluster(r.part, r.options.Member != ""); r.options.Cluster || c.Logs() > 1 {
		r.Scenario.Cluster = c
	}
}

// wholeLog reports whether the scenario has pooled every member and start that the logs hold.
func (r *Reading) wholeLog() bool {
	return r.options.Cluster && r.Scenario.Cluster.Logs() == r.log.Choices()
}

func (r *Reading) finish(path string, opts ReadOptions) {
	s := r.Scenario
	if s.Name == "" {
		if absolute, err := filepath.Abs(path); err == nil && path != logfile.Stdin {
			s.Name = extract.Stem(filepath.Base(absolute))
		}
		s.Name = cmp.Or(strings.ToValidUTF8(s.Name, "_"), "log")
	}
	if opts.Kubernetes != "" {
		s.KubernetesVersion = strings.TrimPrefix(opts.Kubernetes, "v")
		if s.Source != SourceDeclared {
			extract.AssumeKubernetes(s)
		}
	}
	s.Nodes = cmp.Or(opts.Nodes, s.Nodes)
	all := []*Scenario{s}
	if r.log != nil {
		all = append(all, r.log.Others(r.part)...)
	}
	if r.log != nil || opts.Anonymize {
		redact.Scenarios(all...)
	}
	if opts.Anonymize {
		redact.Anonymize(all...)
	}
}
