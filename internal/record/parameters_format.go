package record

import (
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/example/commandrunner/internal/runner"
)

// In Parameter Store a record has a head, "vN inline BODY" or "vN parts DIGEST COUNT". A body is its JSON, gzipped and in base64.
const (
	lastInParameters = 2

	maxParts = 32
	maxJSON  = 1 << 20
)

// head is what the first parameter of a record says: its body, or else where its parts are.
type head struct {
	version int
	body    string
	digest  string
	parts   int
}

func parseHead(text string) (head, error) {
	fields := strings.Split(text, " ")
	number, marked := strings.CutPrefix(fields[0], "v")
	written, err := strconv.Atoi(number)
	switch {
	case !marked || err != nil || written < 1:
		return head{}, errors.New("it has no format version")
	case written > lastInParameters:
		return head{}, errNewer
	case len(fields) == 3 && fields[1] == "inline":
		return head{version: written, body: fields[2]}, nil
	case len(fields) == 4 && fields[1] == "parts" && isDigest(fields[2]):
		if parts, err := strconv.Atoi(fields[3]); err == nil && parts >= 1 && parts <= maxParts {
			return head{version: written, digest: fields[2], parts: parts}, nil
		}
	}
	return head{}, errors.New("its first words are not those of a record")
}

func isDigest(text string) bool {
	return len(text) == 16 && strings.Trim(text, "0123456789abcdef") == ""
}

func unpack(id string, written int, body string) (*Record, error) {
	reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(body)))
	if err != nil {
		return nil, err
	}
	document, err := io.ReadAll(io.LimitReader(reader, maxJSON+1))
	if err != nil {
		return nil, err
	}
	if len(document) > maxJSON {
		return nil, fmt.Errorf("it unpacks to more than %d bytes", maxJSON)
	}
	migrate := fromVersion2
	if written == 1 {
		migrate = fromVersion1
	}
	rec, old, err := migrate(document)
	if err != nil {
		return nil, err
	}
	if old.Serial < 1 {
		return nil, errors.New("it has no serial number")
	}
	rec.Lenient = true
	rec.Moved, rec.DeleteToken, rec.place = true, fmt.Sprintf("%s%s-%d", runner.DeletePrefix, id, old.FailedDeletes), inParameters
	_ = rec.Query() // those releases stored no output on which a query fails
	return rec, nil
}
