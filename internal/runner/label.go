package runner

import (
	"fmt"
	"strings"

	"github.com/example/commandrunner/internal/spec"
)

// Label says whose run something is. It goes wherever AWS keeps a history, and is read back from there: it is a stored format.
type Label struct {
	ID        string
	Action    spec.Action
	StackID   string // the parent's; empty under Cloud Control, like LogicalID
	LogicalID string
	LogGroup  string // empty if the run has no log, or the name is too long
}

// Label returns the run's label.
func (r Run) Label() Label {
	return Label{ID: r.Origin.ID, Action: r.Action, StackID: plain(r.Origin.StackID), LogicalID: plain(r.Origin.LogicalID), LogGroup: plain(r.Job().LogGroup)}
}

// plain keeps to the characters of stack ids and logical ids, to which no template, tag or shell gives a meaning.
func plain(text string) string {
	const longest = 255
	if len(text) > longest || strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789:/-_.") != "" {
		return ""
	}
	return text
}

// StackName is the name in StackID.
func (l Label) StackName() string {
	_, rest, _ := strings.Cut(l.StackID, ":stack/")
	name, _, _ := strings.Cut(rest, "/")
	return name
}

// String gives the label as words of the form key=value.
func (l Label) String() string {
	return fmt.Sprintf("action=%s resource=%s stack=%s log=%s id=%s", l.Action, l.LogicalID, l.StackID, l.LogGroup, l.ID)
}

// ParseLabel finds a label in a text. The first release wrote none.
func ParseLabel(text string) (Label, bool) {
	var l Label
	fields := map[string]*string{"action": (*string)(&l.Action), "resource": &l.LogicalID, "stack": &l.StackID, "log": &l.LogGroup, "id": &l.ID}
	for word := range strings.FieldsSeq(text) {
		if key, value, ok := strings.Cut(word, "="); ok && fields[key] != nil {
			*fields[key] = value
			delete(fields, key) // whatever comes later in the text is not the label
		}
	}
	return l, l.ID != ""
}
