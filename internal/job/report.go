package job

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// Report is how a run ended: with a Failure, or else with a Result.
type Report struct {
	Result  Result
	Failure *Failure
}

// Notes are what went wrong beside a command, whether or not that succeeded.
type Notes struct {
	// Line is that of the command whose failure ended the script, or 0.
	Line int
	// Killed names the programs of background jobs that were killed unfinished, with spaces between them.
	Killed string
	// LogProblem says why lines did not reach the log: it is AWS's error code, or one of the words below.
	LogProblem string
	// NotPulled says that the ContainerImage could not be pulled, and that the copy which the instance had was run.
	NotPulled bool
}

// AboutKilled says which background jobs did not finish, and how to let them.
func (n Notes) AboutKilled() string {
	return fmt.Sprintf("a background job was killed unfinished when the command ended (%s). End the command with wait; "+
		"or, to leave a job running, make it a systemd unit or write: setsid PROGRAM > FILE 2>&1 &", strings.ReplaceAll(n.Killed, " ", ", "))
}

// The problems of a log for which AWS has no code.
const (
	LogKeyRefused    = "KeyRefused"
	LogNoCredentials = "NoCredentials"
	LogNoAnswer      = "NoAnswer"
	// LogLate is a log whose first call was still under way, so that it may yet arrive.
	LogLate = "Late"
)

// A report has its facts as ", name value", after its first words. A reader passes over names that it doesn't know.
const (
	facts = `((?:, [a-z]+ [\w.-]+)*)`

	maxKilled = 3
)

var (
	oneFact   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`, ([a-z]+) ([\w.-]+)`) })
	notInFact = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^\w.-]`) })
)

// fact writes nothing for an empty value.
func fact(name, value string, longest int) string {
	if value == "" {
		return ""
	}
	return ", " + name + " " + notInFact().ReplaceAllString(value[:min(len(value), longest)], "_")
}

func eachFact(text string, take func(name, value string)) {
	for _, match := range oneFact().FindAllStringSubmatch(text, -1) {
		take(match[1], match[2])
	}
}

// facts keeps the notes within the room that the longest result leaves.
func (n Notes) facts() (text string) {
	killed := strings.Fields(n.Killed)
	for _, program := range killed[:min(len(killed), maxKilled)] {
		text += fact("killed", program, 15)
	}
	if n.Line > 0 {
		text += fact("line", strconv.Itoa(n.Line), 7)
	}
	if n.NotPulled {
		text += fact("pull", "no", 2)
	}
	return text + fact("log", n.LogProblem, 40)
}

func (n *Notes) set(name, value string) {
	switch name {
	case "killed":
		n.Killed = strings.TrimSpace(n.Killed + " " + value)
	case "line":
		n.Line, _ = strconv.Atoi(value) // a damaged number reads as 0
	case "pull":
		n.NotPulled = true
	case "log":
		n.LogProblem = value
	}
}

// Signal is what a wait condition's handle takes.
type Signal struct {
	Status   string
	UniqueID string `json:"UniqueId"`
	Reason   string
	// Data starts with a dot, so that it is never empty.
	Data string
}

const (
	// Signals is how many signals carry a result: the Result wait condition's Count.
	Signals    = 6
	signalSize = 3700
)

// Started is the signal for the Started handle.
func Started() Signal { return Signal{Status: "SUCCESS", UniqueID: "0", Reason: "started", Data: "."} }

// Body is the signal as the body of a PUT to the handle's URL.
func (s Signal) Body() []byte {
	body, _ := json.Marshal(s) // strings always marshal
	return body
}

// Signals gives the report as a new instance sends it. Those that a result doesn't need are nearly empty.
func (r Report) Signals() []Signal {
	if r.Failure != nil {
		return []Signal{{Status: "FAILURE", UniqueID: "0", Reason: r.Failure.Reason(), Data: "."}}
	}
	rest, signals := r.Result.encode(), make([]Signal, Signals)
	for i := range signals {
		part := rest[:min(len(rest), signalSize)]
		rest = rest[len(part):]
		signals[i] = Signal{Status: "SUCCESS", UniqueID: strconv.Itoa(i + 1), Reason: "result", Data: "." + part}
	}
	return signals
}

// Answer gives the report as an existing instance prints it.
func (r Report) Answer() Answer {
	if r.Failure != nil {
		return Answer{HasFailure, r.Failure.Reason()}
	}
	return Answer{HasResult, r.Result.encode()}
}

func joinSignals(data string) (string, error) {
	const maxData = Signals * 4200 // AWS's quota for each signal, with room for the JSON
	if len(data) > maxData {
		return "", fmt.Errorf("%d bytes are more than %d signals carry", len(data), Signals)
	}
	var signals map[string]string
	if err := json.Unmarshal([]byte(data), &signals); err != nil {
		return "", fmt.Errorf("read the signals: %w", err)
	}
	var joined strings.Builder
	for id := 1; id <= Signals; id++ {
		part, ok := strings.CutPrefix(signals[strconv.Itoa(id)], ".")
		if !ok {
			return "", fmt.Errorf("signal %d of %d is missing", id, Signals)
		}
		joined.WriteString(part)
	}
	return joined.String(), nil
}
