package results

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/etcdreplay/etcd-replay/scenarios"
)

// sampleEncoder writes lines of samples.jsonl. encoding/json took a twentieth of the generator's
// CPU for this, so it is left to spell only each distinct set of labels, once.
type sampleEncoder struct {
	labels map[sampleLabels][]byte
}

// sampleLabels are the fields of a Sample that repeat.
type sampleLabels struct {
	Op        scenarios.Op      `json:"op"`
	Verb      scenarios.Verb    `json:"verb,omitempty"`
	Key       scenarios.Key     `json:"key"`
	ValueSize int               `json:"value_size"`
	Conn      int               `json:"conn"`
	Member    int               `json:"member,omitempty"`
	Origin    scenarios.Origin  `json:"origin"`
	Class     scenarios.Class   `json:"class"`
	Phase     string            `json:"phase,omitempty"`
	Resource  string            `json:"resource,omitempty"`
	Outcome   scenarios.Outcome `json:"outcome"`
}

// rememberedLabels bounds the encoder's memory when keys do not repeat.
const rememberedLabels = 4096

func (e *sampleEncoder) appendLine(line []byte, s *Sample) ([]byte, error) {
	if s.Error != "" || s.Origin == scenarios.OriginLogged || s.Logged != 0 {
		whole, err := json.Marshal(s)
		return append(append(line, whole...), '\n'), err
	}
	labels := sampleLabels{s.Op, s.Verb, s.Key, s.ValueSize, s.Conn, s.Member, s.Origin, s.Class, s.Phase, s.Resource, s.Outcome}
	spelled, known := e.labels[labels]
	if !known {
		var err error
		if spelled, err = json.Marshal(labels); err != nil {
			return line, err
		}
		if e.labels == nil || len(e.labels) >= rememberedLabels {
			e.labels = map[sampleLabels][]byte{}
		}
		e.labels[labels] = spelled
	}
	line = appendTime(line, `{"t":`, s.T.Duration(), time.Second)
	line = append(append(line, ','), spelled[1:len(spelled)-1]...)
	line = appendTime(line, `,"late_ms":`, s.Late.Duration(), time.Millisecond)
	line = appendTime(line, `,"latency_ms":`, s.Latency.Duration(), time.Millisecond)
	line = strconv.AppendInt(append(line, `,"revision":`...), s.Revision, 10)
	if s.Event != 0 {
		line = appendTime(line, `,"event_ms":`, s.Event.Duration(), time.Millisecond)
	}
	if before := `,"earlier_events_ms":[`; len(s.EarlierEvents) > 0 {
		for _, event := range s.EarlierEvents {
			line, before = appendTime(line, before, event.Duration(), time.Millisecond), ","
		}
		line = append(line, ']')
	}
	return append(line, "}\n"...), nil
}

func appendTime(line []byte, field string, d, unit time.Duration) []byte {
	return strconv.AppendFloat(append(line, field...), float64(d)/float64(unit), 'f', -1, 64)
}
