package record

import (
	"encoding/json"
	"errors"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/spec"
)

const (
	format = 3

	maxDeclared = 512 << 10
)

var errNewer = errors.New("written by a newer version of the provider")

// document is a record's object.
type document struct {
	Format int `json:"format"`
	*Record
}

func encode(rec *Record) []byte {
	object, _ := json.Marshal(document{format, rec}) // strings, numbers and booleans always encode
	return object
}

func decode(object []byte) (*Record, error) {
	d := document{Record: &Record{}}
	// Another format's fields may not fit, and its number is the better guide.
	switch err := json.Unmarshal(object, &d); {
	case d.Format > format:
		return nil, errNewer
	case err != nil:
		return nil, err
	case d.Format != format || d.Owner.ID == "":
		return nil, errors.New("it lacks its format's number or its owner")
	}
	return d.Record, nil
}

// CheckSize refuses properties that are too large to record, and to hand to an instance.
func CheckSize(properties spec.Properties) error {
	if declared, _ := json.Marshal(properties); len(declared) > maxDeclared { // they always encode
		return failure.Invalid("The properties are too large: %d bytes, where the limit is %d.", len(declared), maxDeclared).
			WithAdvice("Move a long script to a Source, and put a hash in Triggers or ReplaceOn in place of a long text.")
	}
	return nil
}
